// Uses the board in a browser as a person would. usage: node board.mjs SIDEDOOR BROWSER [PATTERN]

import { after, test } from "node:test";
import { acting } from "./board/acting.mjs";
import { finding } from "./board/finding.mjs";
import { Lab, launch } from "./board/lab.mjs";
import { reading } from "./board/reading.mjs";
import { tour } from "./board/tour.mjs";

const [binary, program, pattern = ""] = process.argv.slice(2);
const browser = await launch(program);
after(() => browser.close());

const chosen = Object.entries({ ...tour, ...acting, ...reading, ...finding }).filter(([name]) => new RegExp(pattern).test(name));
if (chosen.length === 0) throw new Error(`no test has a name that matches ${pattern}`);
for (const [name, steps] of chosen) {
  test(name, async () => {
    await using lab = new Lab(binary);
    await lab.open(browser);
    await steps(lab);
    lab.checkPages();
  });
}
