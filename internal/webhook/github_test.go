package webhook

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnEventIsReadPastValuesOfOtherTypes(t *testing.T) {
	for body, want := range map[string]string{
		`{"state":7,"name":[],"issue":"x","workflow_job":{"steps":{},"check_suite":1},"ref":"main"}`: "push on main",
		`{"workflow_job":{"steps":[3,{"name":{}}]},"sender":null,"ref":"main"}`:                      "push on main",
		`{"ref":"first","ref":"main"}`: "push on main",
		"{\"ref\":\"ma\xffin\"}":       "push on ma\ufffdin",
		`[]`:                           "push",
		`{"ref":"main"`:                "",
		`{"ref":"main"} and more`:      "",
		``:                             "",
	} {
		line, _ := githubLine("push", []byte(body))
		assert.Equal(t, want, line, body)
	}
}
