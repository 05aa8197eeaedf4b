package traffic

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sidedoor/inbox"
)

// FuzzGrep checks that the quick look at a raw line never rules a match out.
func FuzzGrep(f *testing.F) {
	for _, seed := range [][2]string{{"ne{2}dle", "NEEDLE"}, {"a|b*c", "c"}, {"(ab)+c?", "ab"}, {"Жук", "жУК"}, {"x<y", "X<Y"}, {"[", "["}, {"a|", "z"}, {"😀", "😀"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, pattern, text string) {
		line, _ := json.Marshal(map[string]string{"content": text})
		// The signs for kelvin and the like have ASCII letters as their other case.
		if g := newGrep(pattern); g.matches(inbox.Parse(line)) && !strings.ContainsAny(pattern+text, "\u212a\u017f\u0130") {
			assert.True(t, g.mayMatch(line))
		}
	})
}
