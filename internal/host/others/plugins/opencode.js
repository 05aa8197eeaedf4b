// The plugin for the terminal of OpenCode 1 and Kilo, which alone knows what is on the screen.
import { createEffect, createRoot } from "solid-js";
import { agentOn, label, namedBy } from "./label.js";
import { follow } from "./sidedoor.js";

async function tui({ client, event, lifecycle, route, state, renderer }) {
  const rootOf = (id) => (state.session.get(id)?.parentID ? rootOf(state.session.get(id).parentID) : id);
  const shown = () => (route.current.name === "session" ? rootOf(route.current.params.sessionID) : "");

  // A prompt that names no agent or model would take the person out of plan mode, or off their model.
  let agents = [];
  function chosen(words) {
    const provider = namedBy(words, state.provider.filter((p) => namedBy(words, Object.values(p.models))));
    const model = provider && namedBy(words.slice(1), Object.values(provider.models));
    const variant = Object.keys(model?.variants ?? {}).find((name) => words.includes(name));
    return { agent: agentOn(words, agents).name, model: model && { providerID: provider.id, modelID: model.id, variant } };
  }
  const lane = follow(async (text, inTurn) => {
    if (!agents.length) agents = (await client.app.agents({}, { throwOnError: true })).data;
    const last = state.session.messages(shown()).findLast((m) => m.role === "user");
    const { agent = last?.agent, model = last?.model } = inTurn ? {} : chosen(label(renderer));
    const sessionID = shown() || (await client.session.create({}, { throwOnError: true })).data.id;
    if (!shown()) route.navigate("session", { sessionID });
    await client.session.promptAsync({ sessionID, agent, model, variant: model?.variant, parts: [{ type: "text", text }] }, { throwOnError: true });
  });
  lifecycle.onDispose(lane.stop);

  lifecycle.onDispose(createRoot((dispose) => {
    createEffect(() => state.mcp().some((s) => s.name === "claude-channel" && s.status === "connected") && lane.screen(shown(), !shown()));
    return dispose;
  }));
  const on = (type, handle) => event.on(type, ({ properties }) => handle(properties));
  on("session.status", (p) => lane.activity(p.sessionID, p.status.type === "idle" ? "idle" : "busy"));
  on("session.error", (p) => lane.activity(p.sessionID, p.error?.name === "MessageAbortedError" ? "idle" : "failed", true));
  for (const type of ["permission.asked", "question.asked"]) on(type, (p) => lane.activity(p.sessionID, "needs-you"));
  for (const type of ["permission.replied", "question.replied", "question.rejected"]) on(type, (p) => lane.activity(p.sessionID, "busy"));
  on("session.compacted", (p) => lane.compacted(p.sessionID));
  on("message.part.updated", ({ part }) => {
    if (part.type === "tool" && part.state.status === "running") lane.tool(part.sessionID, part.tool);
    if (part.type === "text" && !part.time && !part.synthetic) lane.prompt(part.sessionID, part.text);
  });
}

export default { id: "sidedoor", tui };
