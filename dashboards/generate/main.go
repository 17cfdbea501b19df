// Command generate writes the Grafana dashboards into the folder above.
package main

//go:generate go run .

import (
	"bytes"
	"encoding/json"
	"log"
	"os"
	"path/filepath"
)

var boards = []board{fleet, cluster, health}

func main() {
	for _, b := range boards {
		content, err := b.encode()
		if err == nil {
			err = os.WriteFile(b.path(), content, 0o644)
		}
		if err != nil {
			log.Fatalf("%s: %v", b.name, err)
		}
	}
}

func (b board) path() string { return filepath.Join("..", b.name+".json") }

func (b board) encode() ([]byte, error) {
	model, err := b.builder().Build()
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	encoder.SetIndent("", "  ")
	err = encoder.Encode(model)
	return content.Bytes(), err
}
