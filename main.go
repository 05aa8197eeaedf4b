// Sidedoor passes messages between coding agents through append-only files.
// With no arguments it is an MCP stdio server; "sidedoor help" lists the rest.
package main

import (
	"os"

	"sidedoor/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
