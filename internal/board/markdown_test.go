package board

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMarkdown(t *testing.T) {
	for text, want := range map[string]string{
		"**a** `<b>`":                   "<strong>a</strong> <code>&lt;b&gt;</code>",
		"use Vec<T> here":               "Vec&lt;T&gt; here",
		"<script>\nalert(1)\n</script>": "&lt;script&gt;\nalert(1)\n&lt;/script&gt;",
		"[a](javascript:alert(1))":      "a (<code>javascript:alert(1)</code>)",
		"[a](send)":                     "a (<code>send</code>)",
		"![a](https://example.com/x)":   `rel="noopener noreferrer">image: a</a>`,
		"see https://example.com/a.":    `>https://example.com/a</a>.`,
		"| a |\n|--:|\n| b |":           `<td align="right">b</td>`,
	} {
		assert.Contains(t, render(text), want)
	}
}

var (
	anyTag  = regexp.MustCompile(`<[^>]*>`)
	safeTag = regexp.MustCompile(`^</?(p|br|hr|em|strong|del|code|pre|ul|ol|li|h[1-6]|blockquote|a|table|thead|tbody|tr|th|td)` +
		`( (start|align|class|title|target|rel)="[^"]*"| href="(?i:https?)://[^"]*")*>$`)
)

// FuzzRender checks that no text makes a tag or attribute that could run or fetch anything.
func FuzzRender(f *testing.F) {
	for _, seed := range []string{"<img src=x onerror=a>", "[a](<JAVASCRIPT:b> \"t\")", "![a][b]\n\n[b]: //c", "```x\" y=\"\n```", "<http://a\"b>", strings.Repeat("> ", 99)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, tag := range anyTag.FindAllString(render(text), -1) {
			assert.Regexp(t, safeTag, tag)
		}
	})
}
