//go:build linux

package hostlab

import (
	"fmt"
	"io"
	"strings"
)

// An api is one vendor's way to ask a model, known by the end of its path.
type api struct {
	name, path string
	answer     func(w io.Writer, id string, c Call)
}

var apis = []api{
	{"claude", "/messages", answerClaude},
	{"codex", "/responses", answerCodex},
	{"chat", "/completions", answerChat},
	{"gemini", ":streamGenerateContent", answerGemini},
}

func event(w io.Writer, kind, fields string, args ...any) {
	_, _ = fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, fmt.Sprintf(fields, args...))
}

func answerClaude(w io.Writer, id string, c Call) {
	block, delta, reason := `"type":"text","text":""`, `"type":"text_delta","text":"done"`, "end_turn"
	if c.Tool != "" {
		block = fmt.Sprintf(`"type":"tool_use","id":"toolu_%s","name":%q,"input":{}`, id, c.Tool)
		delta, reason = fmt.Sprintf(`"type":"input_json_delta","partial_json":%q`, c.Input), "tool_use"
	}
	event(w, "message_start", `,"message":{"id":"msg_%s","type":"message","role":"assistant","model":"mock","content":[],"usage":{"input_tokens":1,"output_tokens":1}}`, id)
	event(w, "content_block_start", `,"index":0,"content_block":{%s}`, block)
	event(w, "content_block_delta", `,"index":0,"delta":{%s}`, delta)
	event(w, "content_block_stop", `,"index":0`)
	event(w, "message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":1}`, reason)
	event(w, "message_stop", "")
}

func answerCodex(w io.Writer, id string, c Call) {
	item := `"type":"message","role":"assistant","content":[{"type":"output_text","text":"done"}]`
	if c.Tool != "" {
		name := fmt.Sprintf(`"name":%q`, c.Tool)
		if space, tool, ok := strings.Cut(strings.Replace(c.Tool, Ours, "mcp__claude_channel/", 1), "/"); ok {
			name = fmt.Sprintf(`"namespace":%q,"name":%q`, space, tool)
		}
		item = fmt.Sprintf(`"type":"function_call","call_id":"call_%s",%s,"arguments":%q`, id, name, c.Input)
	}
	event(w, "response.created", `,"response":{"id":"resp_%s"}`, id)
	event(w, "response.output_item.done", `,"item":{"id":"item_%s",%s}`, id, item)
	event(w, "response.completed", `,"response":{"id":"resp_%s","usage":{"input_tokens":1,"output_tokens":1,"total_tokens":2}}`, id)
}

func answerChat(w io.Writer, id string, c Call) {
	delta, reason := `"content":"done"`, "stop"
	if c.Tool != "" {
		delta = fmt.Sprintf(`"tool_calls":[{"index":0,"id":"call_%s","type":"function","function":{"name":%q,"arguments":%q}}]`, id, c.Tool, c.Input)
		reason = "tool_calls"
	}
	const chunk = `data: {"id":"chat_%s","object":"chat.completion.chunk","created":1,"model":"mock","choices":[{"index":0,%s}]%s}` + "\n\n"
	_, _ = fmt.Fprintf(w, chunk, id, `"delta":{"role":"assistant",`+delta+`}`, "")
	_, _ = fmt.Fprintf(w, chunk, id, `"delta":{},"finish_reason":"`+reason+`"`, `,"usage":{"prompt_tokens":1,"completion_tokens":1,"total_tokens":2}`)
	_, _ = io.WriteString(w, "data: [DONE]\n\n")
}

func answerGemini(w io.Writer, _ string, c Call) {
	part := `"text":"done"`
	if c.Tool != "" {
		part = fmt.Sprintf(`"functionCall":{"name":%q,"args":%s}`, c.Tool, c.Input)
	}
	_, _ = fmt.Fprintf(w, `data: {"candidates":[{"content":{"role":"model","parts":[{%s}]},"finishReason":"STOP"}]}`+"\n\n", part)
}
