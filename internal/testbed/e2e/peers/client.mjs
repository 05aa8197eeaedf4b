// Drives two lanes with the TypeScript SDK's client, and prints what it saw as JSON.
// usage: node client.mjs SIDEDOOR FOLDER
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, folder] = process.argv.slice(2);

async function lane(name) {
  const client = new Client({ name: "test", version: "1" });
  const env = { LANE_NAME: name, LANE_INBOX_DIR: folder, CHANNEL_INJECT: "1" };
  await client.connect(new StdioClientTransport({ command, env }));
  return client;
}

const [alpha, bravo] = [await lane("alpha"), await lane("bravo")];
const rung = new Promise((resolve) => (bravo.fallbackNotificationHandler = async (note) => resolve(note)));
const { tools } = await alpha.listTools();

const giveUp = new AbortController();
const abandoned = bravo.callTool({ name: "check_inbox", arguments: { wait_seconds: 60 } }, undefined, { signal: giveUp.signal });
await bravo.ping();
giveUp.abort();
await abandoned.catch(() => {});
await bravo.ping();

const tooLarge = await alpha
  .callTool({ name: "send_to_lane", arguments: { target: "bravo", text: "x".repeat(11_000_000) } })
  .catch((error) => error.message);
await alpha.callTool({ name: "send_to_lane", arguments: { target: "bravo", text: "half a pair \ud83d 部", meta: { n: 7 } } });
const { method, params } = await rung;
const read = await bravo.callTool({ name: "check_inbox" });

const unknownTool = await alpha.callTool({ name: "nothing" }).catch((error) => error.code);

// An answer reaches onmessage only if it fits the SDK's schema.
const bare = new StdioClientTransport({ command, env: { LANE_INBOX_DIR: folder } });
const answered = new Promise((resolve) => (bare.onmessage = bare.onerror = resolve));
await bare.start();
await bare.send({ jsonrpc: "2.0" });
const noID = (await answered).error?.code;
await bare.close();

console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), tooLarge, unknownTool: Number(unknownTool), noID, method, bell: params, read: read.content[0].text }));
await Promise.all([alpha.close(), bravo.close()]);
