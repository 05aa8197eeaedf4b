// OpenCode and Kilo tell a plugin which agent and model are chosen only once those
// have had a prompt. Until then the one sign is the label under the prompt.
const within = (node) => [node, ...node.getChildren().flatMap(within)];

// label returns its words in lower case, such as ["plan", "·", "big model", "acme", "high"].
export function label(renderer) {
  const editor = within(renderer.root).find((node) => node.traits?.role === "prompt");
  const near = editor ? within(editor.parent) : [];
  return near.slice(near.indexOf(editor) + 1).map((node) => node.plainText?.trim().toLowerCase()).filter(Boolean);
}

// agentOn returns the agent that the label names. With any other, a turn might leave plan mode.
export function agentOn(words, agents) {
  const agent = namedBy(words.slice(0, 1), agents);
  if (!agent) throw new Error("no label");
  return agent;
}

// namedBy returns the one of some agents, providers or models that the earliest word names.
export function namedBy(words, things) {
  const named = (word) => things.find((thing) => [thing.name, thing.id, thing.displayName].some((name) => name?.toLowerCase() === word));
  return words.map(named).find(Boolean);
}
