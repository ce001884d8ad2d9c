"use strict";
// Users' text reaches the page only through textContent and title.

const PLAY_SECONDS = 3;

// A robot has more frames than its signals, so the slider counts the robot's, which are "step|path|path…".
function showRobot(robot, place) {
  const [step, ...paths] = robot.dataset.poses.split(";")[place].split("|");
  robot.querySelectorAll("path").forEach((shape, number) => shape.setAttribute("d", paths[number]));
  return Number(step);
}

// A frame is "step|caption|path|path…", with one path for each shape that moves.
function show(card, place) {
  const frames = card.querySelector("svg[data-frames]").dataset.frames.split(";");
  const robot = card.querySelector(".robot");
  const step = robot ? showRobot(robot, place) : parseInt(frames[place]);
  const frame = robot ? (frames.findLast((frame) => parseInt(frame) <= step) ?? frames[0]) : frames[place];
  const [, caption, ...paths] = frame.split("|");
  card.querySelectorAll("svg .end").forEach((shape, number) => shape.setAttribute("d", paths[number]));
  const timeline = card.querySelector(".timeline");
  if (timeline) {
    const [left, right, steps] = timeline.dataset.axis.split(" ").map(Number);
    const across = left + ((right - left) * step) / steps;
    timeline.querySelector(".cursor").setAttribute("d", `M${across} 0V${timeline.viewBox.baseVal.height}`);
  }
  const slider = card.querySelector("input");
  slider.value = place;
  slider.setAttribute("aria-valuetext", `step ${step}`);
  card.querySelector("output").textContent = `step ${step}`;
  card.querySelector(".readout").textContent = caption;
}

const timers = new Map();

function pause(card) {
  clearInterval(timers.get(card));
  card.querySelector("button").textContent = "Play";
  return timers.delete(card);
}

function play(card) {
  const slider = card.querySelector("input");
  const last = Number(slider.max);
  if (slider.valueAsNumber === last) show(card, 0);
  card.querySelector("button").textContent = "Pause";
  const advance = () => (slider.valueAsNumber < last ? show(card, slider.valueAsNumber + 1) : pause(card));
  // A robot plays at its own speed.
  const robot = card.querySelector(".robot")?.dataset;
  const seconds = robot ? robot.seconds * parseInt(robot.poses.split(";")[last]) : PLAY_SECONDS;
  timers.set(card, setInterval(advance, Math.min(200, (1000 * seconds) / last)));
}

document.addEventListener("click", ({ target }) => {
  const card = target.matches(".player button") && target.closest("article");
  if (card && !pause(card)) play(card);
});

document.addEventListener("input", ({ target }) => {
  if (!target.matches(".player input")) return;
  pause(target.closest("article"));
  show(target.closest("article"), target.valueAsNumber);
});

function add(parent, tag, text = "") {
  return Object.assign(parent.appendChild(document.createElement(tag)), { textContent: text });
}

function drawMap(section, { axes, failures, strides }) {
  const [across, up] = [...section.querySelectorAll("select")].map((select) => axes[select.selectedIndex]);
  const cells = up.labels.map(() => across.labels.map(() => ({ failed: 0, all: 0 })));
  const bin = (axis, episode) => axis.bins.charCodeAt(episode) - "a".charCodeAt(0);
  for (let episode = 0; episode < across.bins.length; episode++) {
    const cell = cells[bin(up, episode)][bin(across, episode)];
    cell.all += strides[episode < failures ? 0 : 1];
    cell.failed += episode < failures ? strides[0] : 0;
  }
  // A cell with few episodes is paler than its rate, so that one failure does not stand out.
  const shade = ({ failed, all }) => failed / (all + 3 * strides[1]);
  const darkest = Math.max(...cells.flat().map(shade));
  const about = strides[0] * strides[1] > 1 ? "about " : "";
  const table = section.querySelector("table");
  table.replaceChildren();
  add(table, "caption", `Failures in %, by ${across.name} (across) and ${up.name} (up)`);
  for (let row = cells.length - 1; row >= 0; row--) {
    const line = add(table, "tr");
    add(line, "th", up.labels[row]).scope = "row";
    for (const cell of cells[row]) {
      const rate = (100 * cell.failed) / cell.all;
      const square = add(line, "td", cell.all ? rate.toFixed(rate > 0 && rate < 0.95 ? 1 : 0) : "");
      square.title = `${about}${cell.failed.toLocaleString("en")} of ${cell.all.toLocaleString("en")} failed`;
      square.style.setProperty("--strength", `${(70 * shade(cell)) / darkest}%`);
    }
  }
  const foot = add(table, "tr");
  add(foot, "td");
  for (const label of across.labels) add(foot, "th", label).scope = "col";
}

const section = document.getElementById("map");
if (section) {
  const map = JSON.parse(section.dataset.map);
  section.querySelectorAll("select").forEach((select, side) => {
    for (const axis of map.axes) add(select, "option", axis.name);
    select.selectedIndex = map.first[side] ?? 0;
    select.addEventListener("change", () => drawMap(section, map));
  });
  drawMap(section, map);
}
