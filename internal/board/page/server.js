// All that passes between the page and the board's process.

// state is what the board has last said of the lanes. Its folder is set once it has said anything.
export const state = { lanes: [], senders: [], alerts: [], work: [] };

// The board says something each second. Times are in milliseconds.
const longSilence = 5000, longAction = 15000, retryAfter = 1000;

// listen keeps the state up to date. It calls changed with whether the mail may have changed too.
export function listen({ changed, reachable }) {
  let silence, lost = false;
  const setLost = (is) => reachable(!(lost = is));
  const wait = () => {
    clearTimeout(silence);
    silence = setTimeout(() => {
      setLost(true);
      connect();
    }, longSilence);
  };
  const connect = () => {
    new SharedWorker("feed.js").port.start();
    wait();
  };
  new BroadcastChannel(new URL(".", location.href).href).addEventListener("message", ({ data }) => {
    if (data.lost) return setLost(true);
    wait();
    const next = data.state && JSON.parse(data.state);
    if (!next || (next.partial && state.folder)) return;
    const mailChanged = lost || next.version !== state.version;
    Object.assign(state, { error: null, partial: false }, next);
    setLost(false);
    changed(mailChanged);
  });
  addEventListener("pageshow", (event) => event.persisted && connect());
  connect();
}

// A Refusal is the board's own no. After any other error, nobody knows what was done.
export class Refusal extends Error {}

// act has the board do something, and returns its answer.
export async function act(path, body) {
  const response = await fetch(path, { method: "POST", body: JSON.stringify(body), referrerPolicy: "same-origin", signal: AbortSignal.timeout(longAction) });
  if (!response.ok) throw new Refusal((await response.text()).trim());
  return response.json();
}

// find returns some messages, and any error that kept others out.
export const find = async (path) => (await fetch(path)).json();

// latest returns a function that runs load, never twice at once, and once more if it
// was called meanwhile or could not reach the board. A slow load gets a rest between runs.
export function latest(load) {
  let running, again = false;
  async function run() {
    while (again) {
      const start = performance.now();
      again = false;
      const failed = await load().then(() => false, () => (again = true));
      if (again) await new Promise((done) => setTimeout(done, failed ? retryAfter : Math.min(performance.now() - start, retryAfter / 2)));
    }
    running = null;
  }
  return () => {
    again = true;
    return (running ??= run());
  };
}
