// Opens a page from disk in Chromium, or in Firefox if a script's first argument is --firefox, and
// fails if it logs a problem or asks for anything else.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import playwright from "playwright-core";

const FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"];

export const inFirefox = process.argv[2] === "--firefox";

/** The script's own arguments. */
export const scriptArguments = process.argv.slice(inFirefox ? 3 : 2);

function findProgram(name) {
  const found = process.env.PATH.split(path.delimiter)
    .map((folder) => path.join(folder, name))
    .find(existsSync);
  assert(found, `${name} is not on PATH`);
  return found;
}

/** Playwright's usual driver needs a patched Firefox. This one speaks WebDriver BiDi, as Debian's does. */
function launch() {
  return inFirefox
    ? playwright._bidiFirefox.launch({ executablePath: findProgram("firefox-esr") })
    : playwright.chromium.launch({ executablePath: findProgram("chromium"), args: FLAGS });
}

export function readJson(file) {
  return JSON.parse(readFileSync(file, "utf8"));
}

class Tab {
  constructor(page) {
    this.page = page;
  }

  /** Waits until the page has drawn its state. */
  async settled() {
    await this.page.waitForSelector('main[aria-busy="false"]');
  }

  async open(file, fragment = "") {
    await this.page.goto("about:blank");
    await this.page.goto(`${pathToFileURL(file)}${fragment}`);
    await this.settled();
  }

  async click(selector) {
    await this.page.locator(selector).first().click();
    await this.settled();
  }

  async view(label) {
    await this.click(`.tabs button:text-is("${label}")`);
  }

  async press(...keys) {
    for (const key of keys) {
      await this.page.keyboard.press(key);
      await this.settled();
    }
  }

  async search(text) {
    await this.page.fill("input[type=search]", text);
    await this.settled();
  }

  async back() {
    await this.page.goBack();
    await this.settled();
  }

  /** The Firefox driver does not hear of changes that a script makes to the URL, so the page is asked. */
  fragment() {
    return this.page.evaluate(() => location.hash);
  }

  async reload() {
    await this.page.reload();
    await this.settled();
  }

  texts(selector) {
    return this.page.locator(selector).allTextContents();
  }

  async text(selector) {
    const texts = await this.texts(selector);
    assert.equal(texts.length, 1, `${selector} is ${JSON.stringify(texts)}`);
    return texts[0];
  }

  /** The rows of a table, each as its cells' text by column. */
  rows(table) {
    return this.page
      .locator(`${table} .row:not(.head)`)
      .evaluateAll((rows) =>
        rows.map((row) =>
          Object.fromEntries([...row.children].map((cell) => [cell.dataset.column, cell.textContent])),
        ),
      );
  }

  /** The named frames of the flame graph, with their widths in percent. */
  frames() {
    return this.page.locator(".flame .frame:not(:empty)").evaluateAll((frames) =>
      frames.map((frame) => ({
        name: frame.textContent,
        level: [...frame.closest(".flame").children].indexOf(frame.parentElement),
        width: (100 * (parseFloat(frame.style.width) + 1)) / frame.parentElement.clientWidth,
        classes: [...frame.classList],
        style: frame.getAttribute("style"),
      })),
    );
  }
}

export async function inBrowser(drive, options = {}) {
  const browser = await launch();
  try {
    const page = await browser.newPage({ viewport: { width: 1366, height: 768 }, ...options });
    // Only a hang should fail a test, not a busy machine.
    page.setDefaultTimeout(120_000);
    const problems = [];
    page.on("console", (message) => problems.push(`console: ${message.text()}`));
    page.on("pageerror", (error) => problems.push(error.stack));
    page.on("dialog", (dialog) => problems.push(`dialog: ${dialog.message()}`));
    page.on("request", (request) => {
      const isPage = request.isNavigationRequest() && request.url().startsWith("file:");
      if (!isPage) problems.push(`request: ${request.url()}`);
    });
    try {
      await drive(new Tab(page));
    } finally {
      if (problems.length) console.error(problems.join("\n"));
    }
    assert.deepEqual(problems, []);
  } finally {
    await browser.close();
  }
}
