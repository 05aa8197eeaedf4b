package bridge

import (
	"net/url"
	"strings"

	"sidedoor/inbox"
)

// A Space keeps one set of lanes apart from others on the same NATS.
type Space string

func (s Space) stream() string { return "SIDEDOOR_" + token(string(s)) }

// mail is the subject from one lane's token to another's. With the sender in
// it, NATS permissions decide who may speak as whom.
func (s Space) mail(from, to string) string { return s.subject("mail." + from + "." + to) }

// presence is the subject on which a lane's bridge reports on it.
func (s Space) presence(name inbox.Name) string { return s.subject("lane." + token(string(name))) }

func (s Space) subject(rest string) string { return "sidedoor." + token(string(s)) + "." + rest }

// unreserved escapes what a URL need not.
var unreserved = strings.NewReplacer(".", "%2E", "~", "%7E")

// token spells a name as one part of a subject, with %XX for all but letters,
// digits, - and _. Whatever is not a lane name is "%".
func token(name string) string {
	if !inbox.IsName(name) {
		return "%"
	}
	return unreserved.Replace(url.QueryEscape(name))
}
