// Comparing what a page shows with the JSON report.

import assert from "node:assert/strict";

const SCALES = { "": 1, "%": 1, s: 1, ms: 1e-3, µs: 1e-6, ns: 1e-9 };

/** Asserts that `shown` is `value`, rounded to the digits that it has. */
export function assertShows(shown, value, what) {
  const message = `${what}: the page shows ${shown} for ${value}`;
  if (value === null) return assert.equal(shown, "–", message);
  if (shown === "0") return assert.equal(value, 0, message);
  if (shown.includes("<0.1%")) return assert(Math.abs(value) < 0.05, message);
  const [, digits, decimals = "", unit] =
    /^(?:≈ )?([+−]?[\d,]+(?:\.(\d+))?) ?(\S*)$/.exec(shown) ?? assert.fail(message);
  const figure = Number(digits.replaceAll(",", "").replace("−", "-"));
  assert(Math.abs(figure - value / SCALES[unit]) <= 0.5001 * 10 ** -decimals.length, message);
}

/** Asserts that the function table, which must fit the window, has the report's rows. */
export async function assertTableShows(tab, report) {
  const shown = await tab.rows(".grid");
  assert.equal(shown.length, report.functions.length);
  const intervals = await tab.page
    .locator('.grid [data-column="self"] .share')
    .evaluateAll((all) => all.map((e) => e.title));
  report.functions.forEach((row, at) => {
    assert.equal(shown[at].name, row.name + (row.cycle ? `cycle ${row.cycle}` : ""));
    const figures = {
      self: row.self_percent,
      "self-time": row.self_seconds,
      total: row.total_percent,
      "total-time": row.total_seconds,
      ...(report.functions.some(({ calls }) => calls !== null) && {
        calls: row.calls,
        "total-per-call": row.calls ? row.total_seconds / row.calls : null,
      }),
      ...(report.clock === "wall" && { waiting: row.total_waiting_seconds }),
      ...(report.ranks && {
        "rank-min": row.self_over_ranks.min_seconds,
        "rank-max": row.self_over_ranks.max_seconds,
      }),
    };
    for (const [column, value] of Object.entries(figures))
      assertShows(shown[at][column], value, `${column} of ${row.name}`);
    const bounds = /([\d.]+)–([\d.]+)%/.exec(intervals[at]).slice(1);
    bounds.forEach((bound, end) =>
      assertShows(bound, row.self_percent_interval[end], `interval of ${row.name}`),
    );
  });
}

/** Asserts that the frames of one level have the widths of these [name, percent] pairs. */
export function assertWidths(frames, expected) {
  const wide = expected.filter(([, percent]) => percent > 3);
  assert(wide.length > 0);
  for (const [name, percent] of wide) {
    const found = frames.some((frame) => frame.name === name && Math.abs(frame.width - percent) < 0.01);
    assert(found, `${name} at ${percent}% in ${JSON.stringify(frames)}`);
  }
}
