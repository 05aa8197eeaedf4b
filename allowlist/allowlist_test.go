package allowlist_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sidedoor/allowlist"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]allowlist.List{
		"":                    nil,
		" ,; ":                nil,
		"*":                   {"*"},
		"a, *":                {"*"},
		"a,b;c d\te\r\n":      {"a", "b", "c", "d", "e"},
		"R&D,\u00a0部署, dev.2": {"R&D", "部署", "dev.2"},
	} {
		assert.Equal(t, want, allowlist.Parse(text), "%q", text)
		assert.True(t, want.Equal(allowlist.Parse(want.String())), "%q, written out", text)
	}
}

func TestOnlyAnExactNameIsAdmitted(t *testing.T) {
	list := allowlist.Parse("alpha,human")
	assert.True(t, list.Admits("alpha"))
	for _, sender := range []string{"", "Alpha", " alpha", "alpha ", "alph", "alpha,human", "*"} {
		assert.False(t, list.Admits(sender), "%q", sender)
	}
	assert.True(t, allowlist.Parse("").Admits(""))
}

func TestListsCompareByWhomTheyAdmit(t *testing.T) {
	for _, c := range []struct {
		a, b          string
		covers, equal bool
	}{
		{"a,b", "b a a", true, true}, {"a,b", "a", true, false}, {"a", "a,b", false, false},
		{"", "*", true, true}, {"*", "a", true, false}, {"a", "", false, false},
	} {
		assert.Equal(t, c.covers, allowlist.Parse(c.a).Covers(allowlist.Parse(c.b)), c)
		assert.Equal(t, c.equal, allowlist.Parse(c.a).Equal(allowlist.Parse(c.b)), c)
	}
}
