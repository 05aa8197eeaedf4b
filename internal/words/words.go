// Package words puts counts and times as every part of Sidedoor says them.
package words

import (
	"fmt"
	"strconv"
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
