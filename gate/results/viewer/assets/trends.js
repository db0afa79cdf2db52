// The statistics, as charts and tables.

const PERIODS = ["day", "week", "month"];
const MOST_BARS = 60;
const CHART = { width: 560, height: 190, left: 44, floor: 160, tallest: 145, widestBar: 44, namedBars: 5 };

function trendsView(stats) {
  const periodLink = (period) =>
    link({ trends: period }, { "aria-current": period === stats.period && "true" }, period);
  const periods = el("nav.choices", {}, PERIODS.map(periodLink));
  const leftOut = remark("Empty changes and partial passes are not counted, since they verify no work.");
  if (!stats.runs) return [periods, remark("No run matches."), leftOut];

  const recent = stats.over_time.slice(-MOST_BARS);
  const overTime = (key) => recent.map((row) => ({ name: row.name, value: row[key], note: `of ${row.runs} runs` }));
  const { histogram, never_green } = stats.attempts_until_green;
  const attempts = Object.entries(histogram).map(([name, value]) => ({ name, value }));
  const headline = `${count(stats.runs, "run")}, ${percent(stats.block_rate)} blocked, ${stats.false_alarms} labelled as false alarms`;
  const charts = [
    barChart(`Block rate by ${stats.period}`, overTime("block_rate"), 1, percent),
    countChart(`False alarms by ${stats.period}`, overTime("false_alarms")),
    countChart(`Attempts until green (${never_green} not yet)`, attempts),
    ruleTable(stats.by_rule),
    rateTable("agent", stats.by_agent),
    rateTable("model", stats.by_model),
  ];
  return [el("h2", {}, headline), leftOut, periods, el("div.charts", {}, charts)];
}

function countChart(title, bars) {
  return barChart(title, bars, Math.max(1, ...bars.map((bar) => bar.value)), String);
}

function barChart(title, bars, top, format) {
  const { width, height, left, floor, tallest, widestBar, namedBars } = CHART;
  const step = (width - left) / bars.length;
  const y = (value) => floor - (tallest * value) / top;
  const grid = [0, top].map((value) => [
    el("line", { x1: left, x2: width, y1: y(value), y2: y(value) }),
    el("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, format(value)),
  ]);
  const drawn = bars.map(({ name, value, note = "" }, index) => {
    const middle = left + step * (index + 0.5);
    const thickness = Math.min(step * 0.75, widestBar);
    const box = { x: middle - thickness / 2, width: thickness, y: y(value), height: floor - y(value) };
    const isNamed = index % Math.ceil(bars.length / namedBars) === 0;
    return [
      el("rect", box, el("title", {}, `${name}: ${format(value)} ${note}`)),
      isNamed && el("text", { x: middle, y: floor + 18, "text-anchor": "middle" }, name),
    ];
  });
  const chart = el("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title }, grid, drawn);
  return el("section", {}, el("h3", {}, title), bars.length > 0 ? chart : remark("Nothing yet."));
}

function ruleTable(rules) {
  const cells = (row) => [row.runs, row.labelled, row.false_alarms, percent(row.false_alarm_rate)];
  return figuresTable("rule", ["runs", "labelled", "false alarms", "rate"], rules, cells);
}

function rateTable(filter, rows) {
  const cells = (row) => [row.runs, row.blocked, percent(row.block_rate)];
  return figuresTable(filter, ["runs", "blocked", "rate"], rows, cells);
}

// Each row's name leads to its runs.
function figuresTable(filter, titles, rows, cellsOf) {
  const nameOf = ({ name }) => (name ? linkInRun({ [filter]: name, trends: null, run: null }, name) : "unknown");
  const rowOf = (tag, cells) =>
    el(
      "tr",
      {},
      cells.map((cell) => el(tag, {}, cell)),
    );
  const body = rows.map((row) => rowOf("td", [nameOf(row), ...cellsOf(row)]));
  return el(
    "section",
    {},
    el("h3", {}, `By ${filter}`),
    el("table.figures", {}, rowOf("th", [filter, ...titles]), body),
  );
}
