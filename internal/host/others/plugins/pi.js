// The extension for pi, which loads it anew for each conversation.
import { follow, settings } from "./sidedoor.js";

export default function (pi) {
  pi.registerMcpServer("claude-channel", settings.server);
  // pi does not pass a server's instructions on.
  pi.on("before_agent_start", (event) => ({ systemPrompt: `${event.systemPrompt}\n\n${settings.instructions}` }));

  let lane, id, failed;
  pi.on("session_start", (_, ctx) => {
    if (!ctx.hasUI) return; // a one-shot run ends with its own prompt
    id = ctx.sessionManager.getSessionId();
    lane = follow((content) => pi.sendMessage({ customType: "sidedoor", content, display: true }, { triggerTurn: true, deliverAs: "steer" }));
    lane.screen(id, false, ctx.sessionManager.getSessionFile());
  });
  pi.on("session_shutdown", () => {
    lane?.activity(id, "idle", true);
    lane?.stop();
  });
  pi.on("session_compact", () => void lane?.compacted(id));
  pi.on("input", (event) => void lane?.prompt(id, event.text));
  pi.on("agent_start", () => void lane?.activity(id, "busy"));
  pi.on("tool_execution_start", (event) => void lane?.tool(id, event.toolName));
  pi.on("agent_end", (event) => void (failed = event.messages.at(-1)?.stopReason === "error"));
  pi.on("agent_settled", (event) => void lane?.activity(id, failed && !event.aborted ? "failed" : "idle", event.aborted));
  pi.on("ui_prompt_start", () => void lane?.activity(id, "needs-you"));
  pi.on("ui_prompt_end", (_, ctx) => void lane?.activity(id, ctx.isIdle() ? "idle" : "busy", true));
}
