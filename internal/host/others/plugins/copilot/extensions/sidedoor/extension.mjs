// The extension for Copilot CLI, which runs one for each conversation.
import { joinSession } from "@github/copilot-sdk/extension";
import { follow, settings } from "../../../sidedoor.js";

// Copilot does not pass a server's instructions on.
const session = await joinSession({ systemMessage: { mode: "append", content: settings.instructions } });
const id = session.sessionId;
// No flag takes "Allow All" back. If this fails, the extension ends, and no mail starts a turn.
if (id === settings.askFirstIn && !(await session.rpc.permissions.setMode({ mode: "manual" })).success) process.exit(1);

// A prompt in a turn would send a running command to the background, so it waits for that step's end.
let waiting;
const lane = follow((prompt, inTurn) => {
  waiting = inTurn && prompt;
  return inTurn || session.send({ prompt, mode: "enqueue" });
}, id);
lane.screen(id, true, session.workspacePath);
session.connection.onNotification("session.lifecycle", (event) => event.type === "session.foreground" && lane.screen(event.sessionId));

const activities = {
  "assistant.turn_start": "busy", "subagent.started": "busy", "permission.completed": "busy",
  "user_input.requested": "needs-you", "elicitation.requested": "needs-you", "exit_plan_mode.requested": "needs-you",
  "user_input.completed": "busy", "elicitation.completed": "busy", "exit_plan_mode.completed": "busy",
  "assistant.idle": "idle", "session.idle": "idle", "subagent.completed": "idle", "subagent.failed": "idle", "session.error": "failed",
};
session.on(({ type, data, agentId }) => {
  const who = agentId ?? id;
  if (type in activities) lane.activity(who, activities[type], data.aborted);
  // An extension hears of a permission dialog only as the start of the empty hook in hooks.json.
  if (type === "hook.start" && data.input?.notificationType === "permission_prompt") lane.activity(who, "needs-you");
  if (type === "session.compaction_complete" && data.success) lane.compacted(who);
  if (type === "tool.execution_start") lane.tool(who, data.toolName);
  if (type === "assistant.turn_end" && !agentId && waiting) {
    session.send({ prompt: waiting, mode: "immediate" }).catch(() => {}); // it rings again when idle
    waiting = false;
  }
  if (type === "user.message" && !agentId) lane.prompt(id, data.content);
});
