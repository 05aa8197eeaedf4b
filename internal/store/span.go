package store

import (
	"math"
	"sort"

	"sidedoor/allowlist"
)

// A Span is a part of an inbox that was gone through under an allowlist. The
// lines that the list admits are done with. The others were blocked, and wait
// for a list that admits them.
type Span struct {
	From  int64          `json:"from"`
	To    int64          `json:"to"`
	Allow allowlist.List `json:"allow,omitzero"`
	// Final is set if the blocked lines are done with too.
	Final bool `json:"final,omitzero"`
}

// Spans say exactly which lines of an inbox are done with. They are in order,
// and do not overlap. No method changes its receiver.
type Spans []Span

// after returns the spans that end after an offset.
func (all Spans) after(offset int64) Spans {
	return all[sort.Search(len(all), func(i int) bool { return all[i].To > offset }):]
}

// At returns the span that holds an offset.
func (all Spans) At(offset int64) (Span, bool) {
	if rest := all.after(offset); len(rest) > 0 && rest[0].From <= offset {
		return rest[0], true
	}
	return Span{}, false
}

// Has reports whether a sender's line is done with.
func (all Spans) Has(offset int64, sender string) bool {
	s, found := all.At(offset)
	return found && (s.Final || s.Allow.Admits(sender))
}

// Reach returns how far from an offset every line that list admits is done with.
func (all Spans) Reach(offset int64, list allowlist.List) int64 {
	for _, s := range all.after(offset) {
		if s.From > offset || !s.Final && !s.Allow.Covers(list) {
			break
		}
		offset = s.To
	}
	return offset
}

// With returns the spans with others. Where two overlap, both lists count.
func (all Spans) With(more Spans) Spans {
	return all.combine(more, func(a, b *Span) *Span {
		switch {
		case a == nil:
			return b
		case b == nil:
			return a
		}
		return &Span{Allow: a.Allow.Union(b.Allow), Final: a.Final || b.Final}
	})
}

// Without returns the spans with the parts that others hold cut out.
func (all Spans) Without(less Spans) Spans {
	return all.combine(less, func(a, b *Span) *Span {
		if b != nil {
			return nil
		}
		return a
	})
}

// combine goes through two lists from edge to edge, and keeps of each piece what pick returns.
func (all Spans) combine(others Spans, pick func(a, b *Span) *Span) Spans {
	combined := Spans{}
	for at := int64(0); len(all)+len(others) > 0; {
		a, endA := all.first(at)
		b, endB := others.first(at)
		end := min(endA, endB)
		if s := pick(a, b); s != nil {
			combined = combined.Append(Span{at, end, s.Allow, s.Final})
		}
		at, all, others = end, all.after(end), others.after(end)
	}
	return combined
}

// first returns the first span if it holds an offset, and where that changes.
func (all Spans) first(offset int64) (_ *Span, until int64) {
	switch {
	case len(all) == 0:
		return nil, math.MaxInt64
	case all[0].From > offset:
		return nil, all[0].From
	}
	return &all[0], all[0].To
}

// Append adds a span that lies after all the others. Like append, it may change its receiver.
func (all Spans) Append(s Span) Spans {
	switch last := len(all) - 1; {
	case s.From >= s.To:
	case last >= 0 && all[last].To == s.From && all[last].Final == s.Final && all[last].Allow.Equal(s.Allow):
		all[last].To = s.To
	default:
		return append(all, s)
	}
	return all
}

// Sorted returns spans that may come in any order, and overlap, as Spans.
func Sorted(spans []Span) Spans {
	sorted := make(Spans, 0, len(spans))
	for _, s := range spans {
		if len(sorted) > 0 && s.From < sorted[len(sorted)-1].To {
			return Sorted(spans[:len(spans)/2]).With(Sorted(spans[len(spans)/2:]))
		}
		sorted = sorted.Append(s)
	}
	return sorted
}
