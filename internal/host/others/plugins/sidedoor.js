// What the plugins share: one running "sidedoor hook --follow". They tell it what
// happens, and it tells them when to hand their agent a notice.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

export const settings = JSON.parse(process.env.SIDEDOOR_PLUGIN);

// wake(text, inTurn) starts a turn, or joins the one that is under way. A plugin
// that can wake only one conversation names it.
export function follow(wake, only = "") {
  const [program, ...args] = settings.command;
  let child, stopped;
  let missed = ""; // the reports since the command ended, for when it has started again
  function report(what, conversation, more) {
    const line = JSON.stringify({ what, conversation, ...more }) + "\n";
    if (child.stdin.writable) child.stdin.write(line);
    else missed += line;
  }
  function start() {
    if (stopped) return;
    child = spawn(program, [...args, `--conversation=${only}`], { stdio: ["pipe", "pipe", "ignore"], windowsHide: true });
    for (const source of [child, child.stdin]) source.on("error", () => {}); // which must not end the host
    child.on("close", () => setTimeout(start, 1000).unref());
    if (child.pid) {
      child.stdin.write(missed);
      missed = "";
    }
    createInterface({ input: child.stdout }).on("line", async (line) => {
      const { text, inTurn } = JSON.parse(line);
      try {
        await wake(text, inTurn);
      } catch (error) {
        report("broken", "", { text: error?.message });
      }
    });
  }
  start();
  return {
    screen: (conversation, isNew, transcript) => report("screen", conversation, { new: isNew, transcript }),
    activity: (conversation, activity, byPerson) => report("activity", conversation, { activity, stopped: byPerson }),
    compacted: (conversation) => report("compacted", conversation),
    tool: (conversation, tool) => report("tool", conversation, { tool }),
    prompt: (conversation, text) => report("prompt", conversation, { text: text.slice(0, 200) }),
    stop() {
      stopped = true;
      child.stdin.end();
    },
  };
}
