package launch

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"sidedoor/internal/host"
	"sidedoor/internal/host/claude"
	"sidedoor/internal/host/codex"
	"sidedoor/internal/host/others"
)

var hosts = append([]host.Host{claude.Host, codex.Host}, others.Hosts...)

// HostNames lists the hosts.
func HostNames() []string {
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = h.Name
	}
	return names
}

// HostNamed returns a host.
func HostNamed(name string) (host.Host, error) {
	for _, h := range hosts {
		if h.Name == name {
			return h, nil
		}
	}
	return host.Host{}, fmt.Errorf("name one of the hosts %s; got %q", strings.Join(HostNames(), ", "), name)
}

// HostOf returns the host that a client is, or the zero Host.
func HostOf(client host.Client) host.Host {
	for _, h := range hosts {
		if matches, _ := path.Match(h.Client, client.Name); matches && client.Name != "" {
			return h
		}
	}
	return host.Host{}
}

// InAgentsShell reports whether a terminal that this process has may be an agent's.
func InAgentsShell() bool {
	return slices.ContainsFunc(hosts, func(h host.Host) bool { return h.ShellVariable != "" && os.Getenv(h.ShellVariable) != "" })
}
