// The statistics, as charts and tables.

const MOST_BARS = 60;

function barChart(title, bars, top, format) {
  const [width, height, left, floor] = [560, 190, 44, 160];
  const step = (width - left) / bars.length;
  const y = (value) => floor - (145 * value) / (top || 1);
  const grid = [0, top].map((value) => [
    el("line", { x1: left, x2: width, y1: y(value), y2: y(value) }),
    el("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, format(value)),
  ]);
  const drawn = bars.map(({ name, value, note }, index) => {
    const [middle, thick] = [left + step * (index + 0.5), Math.min(step * 0.75, 44)];
    const box = { x: middle - thick / 2, width: thick, y: y(value), height: floor - y(value) };
    const isNamed = index % Math.ceil(bars.length / 5) === 0;
    return [
      el("rect", box, el("title", {}, `${name}: ${format(value)} ${note || ""}`)),
      isNamed && el("text", { x: middle, y: floor + 18, "text-anchor": "middle" }, name),
    ];
  });
  const chart = el("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title }, grid, drawn);
  return el("section", {}, el("h3", {}, title), bars.length ? chart : nothing("Nothing yet."));
}

function trendsView(stats) {
  if (!stats.runs) return [nothing("No run matches.")];
  const periods = stats.over_time.slice(-MOST_BARS);
  const bars = (key) => periods.map((row) => ({ name: row.name, value: row[key], note: `of ${row.runs} runs` }));
  const counts = (title, list) => barChart(title, list, Math.max(1, ...list.map((bar) => bar.value)), String);
  const green = stats.attempts_until_green;
  const rates = (title, rows) => el("section", {}, el("h3", {}, `By ${title}`), table(
    [title, "runs", "blocked", "rate"],
    rows.map((row) => [row.name || "unknown", row.runs, row.blocked, percent(row.block_rate)])));
  return [
    el("h2", {}, `${stats.runs} runs, ${percent(stats.block_rate)} blocked, ${stats.false_alarms} labelled as false alarms`),
    el("div.charts", {},
      barChart(`Block rate by ${stats.period}`, bars("block_rate"), 1, percent),
      counts(`False alarms by ${stats.period}`, bars("false_alarms")),
      counts(`Attempts until green (${green.never_green} not yet)`, Object.entries(green.histogram).map(([name, value]) => ({ name, value }))),
      el("section", {}, el("h3", {}, "By rule"), table(
        ["rule", "runs", "labelled", "false alarms", "rate"],
        stats.by_rule.map((row) => [row.name, row.runs, row.labelled, row.false_alarms, percent(row.false_alarm_rate)]))),
      rates("agent", stats.by_agent),
      rates("model", stats.by_model)),
  ];
}
