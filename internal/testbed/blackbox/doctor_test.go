//go:build unix

package blackbox

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
)

func TestDoctorsFixesWorkWhenPastedInOrder(t *testing.T) {
	w := lanetest.New(t).With("LANE_STALL_AFTER=1s")
	w.Live("dev").Kill()
	for _, target := range []string{"dev", "dve", "Dev"} {
		w.OK("send", "--lane", "ci", "--ask", target, "the task")
	}
	elsewhere := w.With("LANE_INBOX_DIR=" + t.TempDir())
	findings := func() string { return elsewhere.Run("", "doctor", "--json", "--dir", w.Dir).Stdout }
	w.Until("the ask has stalled", func() bool { return strings.Contains(findings(), "stalled") })

	fixes := regexp.MustCompile("`sidedoor ((?:forget|cancel|log|read) [^`]+)`").FindAllStringSubmatch(findings(), -1)
	require.GreaterOrEqual(t, len(fixes), 4)
	for _, fix := range fixes {
		result := elsewhere.Run("", strings.Fields(fix[1])...)
		assert.Contains(t, []int{0, 3}, result.Code, fix[1]+result.Stderr)
	}
	assert.Empty(t, findings())
	assert.Empty(t, elsewhere.Run("", "lanes", "--json").Stdout)
}
