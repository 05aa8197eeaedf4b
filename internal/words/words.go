// Package words puts counts and times as every part of Sidedoor says them.
package words

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Plural gives "1 line" or "2 lines".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Age says how long ago t was, in its largest whole unit: "45s", "3m", "2h", "6d".
func Age(t time.Time) string {
	switch d := max(0, time.Since(t)); {
	case t.IsZero():
		return "unknown"
	case d < time.Minute:
		return strconv.Itoa(int(d/time.Second)) + "s"
	case d < time.Hour:
		return strconv.Itoa(int(d/time.Minute)) + "m"
	case d < 48*time.Hour:
		return strconv.Itoa(int(d/time.Hour)) + "h"
	default:
		return strconv.Itoa(int(d/(24*time.Hour))) + "d"
	}
}

// ParseDuration reads a time such as 5m or 7d, in which a bare number means seconds.
func ParseDuration(s string) (time.Duration, error) {
	if days, err := strconv.ParseFloat(strings.TrimSuffix(s, "d"), 64); err == nil && strings.HasSuffix(s, "d") {
		s = strconv.FormatFloat(24*days, 'f', -1, 64) + "h"
	} else if err == nil {
		s += "s"
	}
	d, err := time.ParseDuration(s)
	if err != nil || d < 0 {
		return 0, errors.New("give a time such as 30s, 5m, 1h or 7d")
	}
	return d, nil
}

// Brief makes one line, of at most so many characters, of any text.
func Brief(text string, limit int) string {
	head := text[:min(len(text), 16*limit)]
	line := strings.Join(strings.Fields(head), " ")
	if short := fmt.Sprintf("%.*s", limit, line); len(short) < len(line) || len(head) < len(text) {
		return fmt.Sprintf("%.*s…", limit-1, line)
	}
	return line
}
