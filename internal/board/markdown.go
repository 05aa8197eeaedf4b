package board

import (
	"fmt"
	stdhtml "html"
	"io"
	"net/url"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer"
	"github.com/yuin/goldmark/v2/renderer/html"
)

// maxMarkdown is the longest text that is laid out. A longer one is a log, and stays as it is.
const maxMarkdown = 32 << 10

var markdown = sync.OnceValues(func() (parser.Parser, html.Renderer) {
	own := map[ast.NodeKind]html.NodeRenderer{}
	for _, kind := range []ast.NodeKind{ast.KindLink, ast.KindAutoLink, ast.KindImage, ast.KindRawHTML, ast.KindHTMLBlock} {
		own[kind] = html.NodeRendererFunc(renderSafely)
	}
	return parser.New(parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser(), extension.NewLinkifyParser())),
		html.New(html.WithHardWraps(), html.WithNodeRenderers(own),
			html.WithExtensions(extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)), extension.NewStrikethroughHTMLRenderer()))
})

// render returns a message's text as HTML that runs nothing and fetches nothing, or "" if it cannot.
func render(text string) string {
	if len(text) <= maxMarkdown {
		var out strings.Builder
		p, r := markdown()
		if source := []byte(text); r.Render(&out, source, p.Parse(source)) == nil {
			return out.String()
		}
	}
	return ""
}

// renderSafely shows HTML as text, and an image as a link. A link must lead to
// another site: a relative one would hold the board's secret.
func renderSafely(w io.Writer, source []byte, node ast.Node, entering bool, _ renderer.Context) (ast.WalkStatus, error) {
	var address, open, text, end string
	switch n := node.(type) {
	case *ast.RawHTML:
		text = n.Value.Value(source)
	case *ast.HTMLBlock:
		open, text, end = "<pre>", string(n.Value.Bytes(source)), "</pre>"
	case *ast.AutoLink:
		address, text = n.Destination.Value(source), n.Label.Value(source)
	case *ast.Link:
		address = n.Destination.Value(source)
	case *ast.Image:
		address, text = n.Destination.Value(source), "image: "
	}
	if u, err := url.Parse(address); err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" {
		open, end = fmt.Sprintf(`<a href="%s" title="%[1]s" target="_blank" rel="noopener noreferrer">`, stdhtml.EscapeString(address)), "</a>"
	} else if address != "" && node.Kind() != ast.KindAutoLink {
		end = " (<code>" + stdhtml.EscapeString(address) + "</code>)"
	}
	if entering {
		end = open + stdhtml.EscapeString(text)
	}
	_, err := io.WriteString(w, end)
	return ast.WalkContinue, err
}
