package sanitize

import (
	"regexp"
	"strings"
	"sync"
)

// tagLike matches each "<" but that of a comparison such as "a < b" or "n <= 3"
// with no ">" anywhere after it.
var tagLike = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[<＜﹤](?:[^ \d=]|[^>＞﹥]*[>＞﹥])`) })

// IsPlain reports whether text may go to a host that escapes nothing: it holds
// nothing like a tag, and nothing that a terminal would obey.
func IsPlain(text string) bool {
	return !tagLike().MatchString(text) && !strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && acts(r) })
}
