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
		"*":                   nil,
		"a, *":                nil,
		"a,b;c d\te\r\n":      {"a", "b", "c", "d", "e"},
		"R&D,\u00a0部署, dev.2": {"R&D", "部署", "dev.2"},
	} {
		assert.Equal(t, want, allowlist.Parse(text), "%q", text)
		assert.Equal(t, want, allowlist.Parse(want.String()), "%q, written out", text)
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

func TestAGateAdmitsWhomAllItsListsAdmit(t *testing.T) {
	gate := allowlist.Gate{{"a", "b"}, nil, {"b", "c"}}
	assert.True(t, gate.Admits("b"))
	assert.False(t, gate.Admits("a"))
	assert.False(t, gate.Admits("c"))
	assert.False(t, gate.Open())
	assert.True(t, allowlist.Gate{nil, nil}.Open())
}
