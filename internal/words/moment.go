package words

import (
	"errors"
	"strings"
	"time"
)

// ParseMoment reads a duration ago, a day or a local time. For a day, end is
// when that ends; otherwise it is the same as start.
func ParseMoment(s string, now time.Time) (start, end time.Time, err error) {
	s = strings.TrimSpace(s)
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	day := func(t time.Time) (time.Time, time.Time, error) { return t, t.AddDate(0, 0, 1), nil }
	for ago := range 7 {
		t := today.AddDate(0, 0, -ago)
		for _, name := range []string{t.Weekday().String(), t.Weekday().String()[:3], map[int]string{0: "today", 1: "yesterday"}[ago]} {
			if name != "" && strings.EqualFold(s, name) {
				return day(t)
			}
		}
	}
	if t, err := time.ParseInLocation(time.DateOnly, s, now.Location()); err == nil {
		return day(t)
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.TimeOnly, "15:04"} {
		if t, err := time.ParseInLocation(layout, strings.Replace(s, " ", "T", 1), now.Location()); err == nil {
			if t.Year() == 0 {
				t = time.Date(now.Year(), now.Month(), now.Day(), t.Hour(), t.Minute(), t.Second(), 0, now.Location())
			}
			return t, t, nil
		}
	}
	// With no unit, 2027 or 0900 would pass for seconds.
	if d, err := ParseDuration(s); err == nil && strings.ContainsAny(s, "smhd") {
		return now.Add(-d), now.Add(-d), nil
	}
	return start, end, errors.New("give a time ago such as 90m or 2d, a day such as 2027-01-05 or tuesday, or a time such as 14:30")
}
