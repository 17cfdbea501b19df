apiVersion: v2
name: upgrade-auditor
description: A Prometheus exporter that says whether a cluster can upgrade
type: application
version: 0.1.0
