package cli

import (
	"strings"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/words"
)

// mail writes messages as read and send --wait show them.
func (s *screen) mail(asJSON bool, messages ...inbox.Message) error {
	for _, m := range messages {
		if asJSON {
			if err := s.json(m); err != nil {
				return err
			}
			continue
		}
		heading := []span{{inbox.Sender(m.From()), bold}}
		if t := m.Time(); !t.IsZero() {
			heading = append(heading, span{"  " + words.Age(t) + " ago", dim})
		}
		s.message(heading, m)
	}
	return s.Flush()
}

// message writes a heading and, indented under it, a message's text. Only a
// heading ever starts at the margin.
func (s *screen) message(heading []span, m inbox.Message) {
	if m.ID != "" {
		heading = append(heading, span{"  id=" + m.ID, dim})
	}
	if m.Kind != inbox.Plain {
		heading = append(heading, span{"  " + string(m.Kind), yellow})
	}
	for key, text := range m.Meta.Given() {
		heading = append(heading, span{"  " + key + "=" + text, cyan})
	}
	s.line("    ", heading...)
	s.text(m.Content.String(), plain)
}

func (s *screen) text(content string, st style) {
	for line := range strings.Lines(content) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		s.line("  ", span{"  ", plain}, span{strings.ReplaceAll(line, "\t", "    "), st})
	}
}

// clock gives a local time of day, with the date unless that is today.
func clock(t time.Time) string {
	switch t = t.Local(); {
	case t.IsZero():
		return "--:--:--"
	case t.Format(time.DateOnly) == time.Now().Format(time.DateOnly):
		return t.Format(time.TimeOnly)
	}
	return t.Format(time.DateTime)
}
