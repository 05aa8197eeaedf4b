//go:build linux

package hostlab

// StandIn is a script that passes for a host, as Qwen Code, and is ready at once. It starts the
// server, which it finds on the PATH, and keeps its arguments and environment in the lanes' folder.
const StandIn = `#!/bin/sh
printf '%s\n' "$PWD" "$@" >> "$LANE_INBOX_DIR/$LANE_NAME.args"; env > "$LANE_INBOX_DIR/$LANE_NAME.env"
{ echo '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"qwen-cli-mcp-client-x","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}'; exec cat; } | sidedoor
`
