"use strict";

const byId = (id) => document.getElementById(id);
const draw = (id, path) => byId(id).setAttribute("d", path);
const shown = {};
let latest = {};

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children); // as text, whatever a name holds
  return made;
}

function ruleItem({ share, premise, conclusion }) {
  // No name holds a keyword, so the odd parts are the keywords and the even ones the conditions.
  const words = `${premise} `.split(/(^ELSE IF |^ELSE |^IF | AND | THEN $)/).flatMap((part, index) => {
    if (index % 2) return [element("span", "keyword", part)];
    const [input, set] = part.split(" is ");
    return set ? [`${input} is `, element("b", "", set)] : [part];
  });
  words.push(element("b", "conclusion", conclusion));
  const percent = `${Math.round(100 * share)}%`;
  const item = element("li", "bar", element("b", "", percent), element("span", "", ...words));
  item.style.setProperty("--share", percent);
  return item;
}

function showReadings() {
  latest.places?.forEach((place, index) => {
    const chart = byId("memberships").children[index];
    if (!chart) return;
    chart.querySelector(".reading").textContent = latest.readings[index];
    chart.querySelector(".cursor").setAttribute("transform", `translate(${300 * place})`);
    chart.querySelector(".cursor").style.visibility = "visible";
  });
}

function showNow(now) {
  latest = now;
  const silence = now.silent ? "The learner is silent." : "";
  byId("alarm").textContent = now.needs_help ? `Stopped: ${now.needs_help}.` : silence;
  if (!now.pose) return;
  const [x, y, heading] = now.pose;
  const place = `translate(${x} ${y}) rotate(${(heading * 180) / Math.PI}) scale(${now.radius})`;
  byId("robot").setAttribute("transform", place);
  for (const layer of ["rays", "seeing", "fresh", "goal"]) draw(layer, now[layer]);
  byId("steps").textContent = `step ${now.steps.toLocaleString("en")}`;
  byId("action").textContent = now.exploring ? `exploring: ${now.action}` : (now.action ?? "a reflex drives");
  byId("rules").classList.toggle("resting", !now.action || now.exploring);
  byId("rules").replaceChildren(...now.rules.map(ruleItem));
  showReadings();
}

function showPanels(panels) {
  if (!panels.title) return;
  document.title = byId("title").textContent = panels.title;
  byId("method").textContent = panels.method;
  for (const id of ["verdict", "curves", "memberships"]) {
    // The server has escaped these. Leaving an unchanged one alone keeps a selection in it.
    if (shown[id] !== panels[id]) byId(id).innerHTML = shown[id] = panels[id];
  }
  if (panels.floor) {
    byId("where").textContent = panels.floor.walls ? "Arena" : "Odometry and range hits";
    byId("arena").setAttribute("viewBox", panels.floor.view);
    draw("walls", panels.floor.walls);
    draw("trail", panels.floor.trail);
    draw("hits", panels.hits);
  }
  showReadings();
}

// One request at a time, and none while the page is hidden.
async function poll(path, show, period) {
  let data;
  try {
    data = await (await fetch(path)).json();
  } catch {
    byId("alarm").textContent = "The inspector has stopped. This is the last that it sent.";
  }
  setTimeout(() => requestAnimationFrame(() => poll(path, show, period)), data ? period : 1000);
  if (data) show(data);
}

poll("panels", showPanels, 1000);
poll("now", showNow, 70);
