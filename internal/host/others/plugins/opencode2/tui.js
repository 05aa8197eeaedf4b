// The plugin for the terminal of OpenCode 2, which alone knows what is on the screen.
import { createEffect, createRoot } from "solid-js";
import { agentOn, label } from "../label.js";
import { follow } from "../sidedoor.js";

const activities = {
  "session.execution.started": "busy", "permission.replied": "busy", "form.replied": "busy", "form.cancelled": "busy",
  "permission.asked": "needs-you", "form.created": "needs-you",
  "session.execution.succeeded": "idle", "session.execution.interrupted": "idle", "session.execution.failed": "failed",
};

function setup({ client, data, renderer, ui }) {
  const shown = () => (ui.router.current().sessionID ? data.session.root(ui.router.current().sessionID) : "");
  const connected = () => data.location.mcp.server.list(data.location.default())?.some((s) => s.name === "claude-channel" && s.status.status === "connected");

  async function leaveHome(agent) {
    const model = ui.model.current();
    const { id } = await client.session.create({ location: data.location.default(), agent, model: model && { ...model, id: model.modelID } });
    // Each screen has a draft of its own.
    const draft = renderer.currentFocusedEditor?.plainText;
    if (draft) renderer.currentFocusedEditor.clear();
    ui.router.navigate({ type: "session", sessionID: id });
    if (draft) setTimeout(() => renderer.currentFocusedEditor?.insertText(draft), 300);
    return id;
  }
  const lane = follow(async (text, inTurn) => {
    const agent = !inTurn && agentOn(label(renderer), data.location.agent.list(data.location.default()) ?? []).id;
    if (agent && shown() && agent !== data.session.get(shown())?.agent) await client.session.switchAgent({ sessionID: shown(), agent });
    await client.session.synthetic({ sessionID: shown() || (await leaveHome(agent)), text, description: text, delivery: "steer", resume: true });
  });

  const dispose = createRoot((end) => {
    createEffect(() => connected() && lane.screen(shown(), !shown()));
    return end;
  });
  const unlisten = data.listen(({ details: { type, data: event } }) => {
    const who = event.sessionID ?? event.form?.sessionID;
    if (type in activities) lane.activity(who, activities[type], type.endsWith("interrupted"));
    if (type === "session.compaction.ended") lane.compacted(who);
    if (type === "session.tool.input.started") lane.tool(who, event.name);
    if (type === "session.inbox.enqueued" && event.item.type === "user") lane.prompt(who, "");
  });
  return () => [dispose, unlisten, lane.stop].forEach((end) => end());
}

export default { id: "sidedoor", setup };
