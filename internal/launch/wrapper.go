package launch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sidedoor/internal/host"
)

// wrappers run a program that a later argument names, and hand it the rest.
var wrappers = strings.Fields(`env nice nohup time timeout stdbuf setsid caffeinate sudo doas
	npx pnpx pnpm bunx bun yarn node volta fnm mise asdf direnv devbox dotenv dotenvx op doppler aws-vault infisical`)

// interpreters run the script that their first argument names.
var interpreters = strings.Fields("sh bash zsh dash fish node python python3")

// findHost returns the host that a command starts, or nil, and how many of the
// command's words come before the host's own arguments. The name may be empty.
func findHost(name string, command []string) (h *host.Host, words int) {
	candidates := command[:1]
	if name != "" || slices.Contains(wrappers, host.ProgramName(command[0])) {
		candidates = command
	}
	for at, word := range candidates {
		if at > 0 && !mayBeProgram(command[at-1], word) {
			continue
		}
		if i := slices.IndexFunc(hosts, func(h host.Host) bool { return isNamedBy(h, word) && (name == "" || name == h.Name) }); i >= 0 {
			return &hosts[i], at + 1
		}
	}
	if i := slices.IndexFunc(hosts, func(h host.Host) bool { return h.Name == name }); i >= 0 {
		return &hosts[i], afterScript(command)
	}
	return nil, 1
}

// mayBeProgram rules out a wrapper's own values, as in "npx -p PACKAGE" and "env -C DIR", and files such as claude.md.
func mayBeProgram(before, word string) bool {
	return !slices.Contains([]string{"-p", "--package", "-C", "--chdir", "-u", "--unset"}, before) && !strings.Contains(word, "=") &&
		(strings.HasPrefix(word, "@") || slices.Contains([]string{"", ".exe", ".cmd", ".js"}, filepath.Ext(word)))
}

// afterScript returns where the arguments begin in a command that names no host.
func afterScript(command []string) int {
	if first := host.ProgramName(command[0]); slices.Contains(wrappers, first) || slices.Contains(interpreters, first) {
		for at, word := range command[1:] {
			if info, err := os.Stat(word); err == nil && !info.IsDir() {
				return at + 2
			}
		}
		return len(command)
	}
	return 1
}

func isNamedBy(h host.Host, word string) bool {
	return host.ProgramName(word) == h.Name || slices.ContainsFunc(h.Aliases, func(alias string) bool {
		return word == alias || host.ProgramName(word) == alias || strings.HasPrefix(word, alias+"@")
	})
}
