package codex

import (
	"fmt"
	"slices"
	"strings"
)

// A commandLine is a user's command line for Codex, divided between an app server
// and the terminal on it.
type commandLine struct {
	interactive bool
	// obstacle is set if the terminal would refuse or lose one of the user's
	// settings on an app server of ours.
	obstacle         error
	terminal, server []string
	dir              string // from --cd
	permission       string // the last flag that sets the sandbox or approvals
}

// A flag says where one of Codex's flags must go to keep its effect. A
// flag that is not listed is an obstacle, so that a new one is never lost.
type flag struct{ takesValue, forServer, permission bool }

var flags = map[string]flag{
	"-c": {true, true, false}, "--config": {true, true, false},
	"--enable": {true, true, false}, "--disable": {true, true, false}, "--strict-config": {forServer: true},
	"-s": {true, false, true}, "--sandbox": {true, false, true},
	"-a": {true, false, true}, "--ask-for-approval": {true, false, true},
	"--dangerously-bypass-approvals-and-sandbox": {permission: true}, "--yolo": {permission: true},
	"-m": {takesValue: true}, "--model": {takesValue: true}, "-i": {takesValue: true}, "--image": {takesValue: true},
	"-C": {takesValue: true}, "--cd": {takesValue: true},
	"--search": {}, "--no-alt-screen": {}, "--no-daemon": {}, "--last": {}, "--all": {}, "--include-non-interactive": {},
}

// commands are those that open no conversation in the terminal.
var commands = strings.Fields(`agents exec e review login logout mcp mcp-server plugin app app-server remote-control completion update
	doctor sandbox debug queue apply cloud archive delete unarchive migrate-rollouts migrate-nfs-db exec-server features help
	-h --help -V --version`)

// takeValues are the obstacles whose value could be taken for a command.
var takeValues = strings.Fields("-p --profile --add-dir --remote --remote-auth-token-env --env --local-provider")

func parseLine(args []string) (line commandLine) {
	line.interactive = true
	var words []string

	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			line.terminal = append(line.terminal, args[i:]...)
			break
		}
		name, value, joined := splitFlag(args[i])
		flag, known := flags[name]
		whole := args[i : i+1]
		if (flag.takesValue || slices.Contains(takeValues, name)) && !joined && i+1 < len(args) {
			whole, value = args[i:i+2], args[i+1]
			i++
		}
		switch isFlag := strings.HasPrefix(name, "-"); {
		case slices.Contains(commands, name) && (isFlag || len(words) == 0):
			line.interactive = false
			return line
		case !isFlag:
			words = append(words, name)
		case name == "-p" || name == "--profile" || name == "--approve-for-me":
			line.permission = name
			fallthrough
		case !known || flag.forServer && strings.Contains(value, "writable_roots"):
			line.obstacle = fmt.Errorf("%s would not keep its effect on an app server", name)
		case name == "--no-daemon":
			continue // which a private app server is
		case name == "-C" || name == "--cd":
			line.dir = value
			continue
		case flag.permission || flag.forServer && isPermissionKey(value):
			line.permission = name
		}
		line.terminal = append(line.terminal, whole...)
		if flag.forServer {
			line.server = append(line.server, whole...)
		}
	}
	if resumes := len(words) > 0 && (words[0] == "resume" || words[0] == "fork"); resumes && line.permission != "" {
		line.obstacle = fmt.Errorf("an app server does not take %s for a conversation that has begun", line.permission)
	}
	return line
}

func isPermissionKey(setting string) bool {
	key, _, _ := strings.Cut(setting, "=")
	return strings.Contains(key, "sandbox") || strings.Contains(key, "approval") || strings.Contains(key, "permission") || strings.Contains(key, "network")
}

// splitFlag takes "--model=x" and "-mx" apart.
func splitFlag(arg string) (name, value string, joined bool) {
	switch {
	case strings.HasPrefix(arg, "--"):
		return strings.Cut(arg, "=")
	case strings.HasPrefix(arg, "-") && len(arg) > 2:
		return arg[:2], strings.TrimPrefix(arg[2:], "="), true
	}
	return arg, "", false
}
