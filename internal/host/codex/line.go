package codex

import (
	"cmp"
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
	// moved is what such flags ask of a conversation that has begun. The terminal
	// refuses them, so the relay puts them in its requests.
	moved                 *permissions
	words                 []int // where the arguments stand that are no flags
	profile, instructions string
}

// permissions are what a request that opens a conversation can ask for. A profile stands in for a sandbox.
type permissions struct{ sandbox, profile, approval string }

// set takes a setting from -c.
func (p *permissions) set(key, value string) {
	switch key {
	case "sandbox_mode":
		p.sandbox = value
	case "default_permissions":
		p.profile = value
	case "approval_policy":
		p.approval = value
	}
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
	var asked, bySettings permissions // the flags beat the settings, in any order
	var others []string               // for the terminal, without the permissions
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			line.terminal, others = append(line.terminal, args[i:]...), append(others, args[i:]...)
			break
		}
		name, value, joined := splitFlag(args[i])
		flag, known := flags[name]
		whole := args[i : i+1]
		if (flag.takesValue || slices.Contains(takeValues, name)) && !joined && i+1 < len(args) {
			whole, value = args[i:i+2], args[i+1]
			i++
		}
		isPermission := flag.permission || flag.forServer && isPermissionKey(value)
		switch key, text, _ := strings.Cut(value, "="); {
		case flag.forServer && strings.TrimSpace(key) == instructionsKey:
			line.instructions = valueOf(text)
		case flag.forServer:
			bySettings.set(strings.TrimSpace(key), valueOf(text))
		case name == "-s" || name == "--sandbox":
			asked.sandbox = value
		case name == "-a" || name == "--ask-for-approval":
			asked.approval = value
		case flag.permission:
			asked.sandbox, asked.approval = "danger-full-access", "never"
		case name == "-p" || name == "--profile":
			line.profile = value
		}
		switch isFlag := strings.HasPrefix(name, "-"); {
		case !isFlag:
			line.interactive = line.interactive && (len(line.words) > 0 || !slices.Contains(commands, name))
			line.words = append(line.words, i)
		case slices.Contains(commands, name):
			line.interactive = false
		case name == "-p" || name == "--profile" || name == "--approve-for-me":
			line.permission = name
			fallthrough
		case !known || isPermission && strings.Contains(value, "writable_roots"):
			line.obstacle = fmt.Errorf("%s would not keep its effect on an app server", name)
		case name == "--no-daemon":
			continue // which a private app server is
		case name == "-C" || name == "--cd":
			line.dir = value
			continue
		case isPermission:
			line.permission = name
		}
		if line.terminal = append(line.terminal, whole...); !isPermission {
			others = append(others, whole...)
		}
		if flag.forServer {
			line.server = append(line.server, whole...)
		}
	}
	if len(line.words) > 0 && goesBack(args[line.words[0]]) && line.permission != "" {
		line.terminal, line.moved = others, &permissions{cmp.Or(asked.sandbox, bySettings.sandbox), bySettings.profile, cmp.Or(asked.approval, bySettings.approval)}
	}
	return line
}

func goesBack(command string) bool { return command == "resume" || command == "fork" }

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
