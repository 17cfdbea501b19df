# The auditor's --config. It is reloaded when it changes.
#
# targets: {kueue: "0.19"}
# teamLabel: example.com/team
waivers: []
