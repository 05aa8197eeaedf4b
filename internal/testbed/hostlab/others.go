//go:build linux

package hostlab

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Others are the hosts that a notice wakes, by the names of their programs in a lab.
var Others = []string{"pi", "opencode", "opencode2", "kilo", "qwen", "copilot"}

// addOthers sets those up, and Gemini CLI, as their users would: each with the
// model, a server of its own named "mine", and a dialog before a shell command.
func (l *Lab) addOthers(modules, arch, api string) {
	for name, path := range map[string]string{
		"pi": ".bin/pi", "qwen": ".bin/qwen", "gemini": ".bin/gemini", "copilot": ".bin/copilot", "kilo": "@kilocode/cli-linux-" + arch + "/bin/kilo",
		"opencode": "opencode-linux-" + arch + "/bin/opencode",
	} {
		check(l.t, os.Symlink(filepath.Join(modules, path), filepath.Join(l.Home, "bin", name)))
	}
	// The two versions of OpenCode cannot share a database.
	script := fmt.Sprintf("#!/bin/sh\nOPENCODE_DB=$HOME/opencode2.db exec %q \"$@\"\n", filepath.Join(modules, "@opencode/cli-linux-"+arch, "bin/opencode"))
	check(l.t, os.WriteFile(filepath.Join(l.Home, "bin", "opencode2"), []byte(script), 0o700))
	l.setenv(strings.ReplaceAll(`PI_OFFLINE=1 OPENCODE_DISABLE_AUTOUPDATE=1 OPENCODE_DISABLE_MODELS_FETCH=1 KILO_DISABLE_AUTOUPDATE=1 KILO_DISABLE_MODELS_FETCH=1
		COPILOT_OFFLINE=true COPILOT_PROVIDER_BASE_URL=API/v1 COPILOT_MODEL=mock GOOGLE_GEMINI_BASE_URL=API`, "=API", "="+api) + " GEMINI_API_KEY=dummy")

	// It only sends, and to a folder of its own.
	env := fmt.Sprintf(`{"CHANNEL_INJECT":"0","LANE_NAME":"mine","LANE_INBOX_DIR":%q}`, filepath.Join(l.Home, "mine"))
	script = filepath.Join(modules, "@chinchillaenterprises/mcp-claude-channel/dist/index.js")
	mine := func(more string) string {
		return fmt.Sprintf(`"mcpServers":{"mine":{"command":"node","args":[%q],"env":%s%s}}`, script, env, more)
	}
	opencode := fmt.Sprintf(`{"model":"mock/mock","permission":{"bash":"ask"},"mcp":{"mine":{"type":"local","command":["node",%q],"environment":%s}},
		"provider":{"mock":{"npm":"@ai-sdk/openai-compatible","options":{"baseURL":"%s/v1","apiKey":"dummy"},"models":{"mock":{},"other":{"name":"The Other"}}}}}`, script, env, api)
	const quiet = `"general":{"enableAutoUpdate":false},"privacy":{"usageStatisticsEnabled":false}`
	for path, text := range map[string]string{
		".pi/agent/models.json":          `{"providers":{"mock":{"baseUrl":"` + api + `/v1","api":"openai-completions","apiKey":"dummy","models":[{"id":"mock"}]}}}`,
		".pi/agent/settings.json":        `{"defaultProvider":"mock","defaultModel":"mock","compaction":{"keepRecentTokens":10}}`,
		".pi/agent/mcp.json":             "{" + mine(`,"exposure":"direct"`) + "}",
		".config/opencode/opencode.json": opencode,
		".config/kilo/kilo.json":         opencode,
		".copilot/mcp-config.json":       "{" + mine(`,"tools":["*"]`) + "}",
		".qwen/.env":                     "OPENAI_BASE_URL=" + api + "/v1\nOPENAI_API_KEY=dummy\nOPENAI_MODEL=mock\n",
		".qwen/settings.json": "{" + mine(`,"alwaysLoadTools":true`) + "," + quiet + `,"security":{"auth":{"selectedType":"openai"}},"tools":{"approvalMode":"default"},
			"permissions":{"allow":["Agent"]},"ui":{"enableFollowupSuggestions":false},"memory":{"enableManagedAutoMemory":false}}`,
		".gemini/settings.json": "{" + mine("") + "," + quiet + `,"security":{"auth":{"selectedType":"gemini-api-key"}},"model":{"name":"gemini-2.5-pro"}}`,
	} {
		l.addToFile(path, text)
	}
}
