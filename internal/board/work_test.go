package board

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
)

func TestChainsArePiecesOfWork(t *testing.T) {
	// Each ask is its id, asker, holder and parent.
	for open, want := range map[string]string{
		"1 arch dev -, 2 dev test 1, 3 dev ci 1": "1: [arch dev test] [arch dev ci];",
		"1 arch dev -, 2 dev arch 1":             "1: [arch dev arch];",
		"1 arch dev -, 2 test ci 1":              "1: [arch dev];2: [test ci];",
		"2 dev test 1":                           "2: [dev test];",
		"1 a b 2, 2 b a 1":                       "2: [b a b];",
		"1 a a 1":                                "1: [a a];",
	} {
		var debts []asks.Debt
		for ask := range strings.SplitSeq(open, ",") {
			f := strings.Fields(ask)
			debts = append(debts, asks.Debt{ID: f[0], From: f[1], Holder: inbox.Name(f[2]), Parent: f[3]})
		}
		var got strings.Builder
		for _, w := range workIn(inbox.Folder(t.TempDir()), debts) {
			got.WriteString(w.ID + ":")
			for _, h := range w.Holds {
				fmt.Fprint(&got, " ", h.Path)
			}
			got.WriteString(";")
		}
		assert.Equal(t, want, got.String(), open)
	}
}
