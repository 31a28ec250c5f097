// Pages work without this. It labels the cells of tables for narrow screens, and keeps a run's page live.
"use strict";

const POLL_MILLISECONDS = 1000;

function labelCells(table) {
  const labels = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
  for (const row of table.tBodies[0].rows) {
    for (const cell of row.cells) cell.dataset.label = labels[cell.cellIndex];
  }
}

// The server's template has escaped the text.
function appendToLog(piece) {
  const log = document.getElementById(`${piece.phase}-log`);
  log.dataset.cursor = piece.cursor;
  if (!piece.html) return;
  const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  log.parentElement.hidden = false;
  const { top, bottom } = log.getBoundingClientRect();
  const wasInView = (top >= 0 && bottom <= innerHeight + 1) || (scrollY === 0 && !log.textContent);
  log.insertAdjacentHTML("beforeend", piece.html);
  if (!isAtEnd) return;
  log.scrollTop = log.scrollHeight;
  // It follows the log until the reader scrolls away from it.
  if (wasInView) log.scrollIntoView({ block: "nearest" });
}

// The last error is the one that ended the run. With none, the log's end says why.
function showError() {
  const log = document.querySelector("section:not([hidden]) .log");
  if (document.getElementById("summary").dataset.condition !== "failed" || !log) return;
  const text = [...log.children].findLast((span) => span.textContent.includes("Error:"));
  log.scrollTop = log.scrollHeight;
  if (text) {
    const place = new Range();
    place.setStart(text.firstChild, text.textContent.lastIndexOf("Error:"));
    place.setEnd(text.firstChild, place.startOffset + 1);
    log.scrollTop += place.getBoundingClientRect().top - log.getBoundingClientRect().top - 48;
  }
  log.scrollIntoView({ block: "nearest" });
}

// Reloading would lose the reader's place in the log.
async function refreshSummary() {
  const response = await fetch(location.href);
  if (!response.ok || response.redirected) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const id of ["heading", "summary", "findings"]) document.getElementById(id).replaceWith(fresh.getElementById(id));
  document.getElementById("announcer").textContent = `Run: ${document.getElementById("condition").textContent}`;
}

// Gives the milliseconds until the next poll, or null if there is nothing more to come.
async function poll() {
  const summary = document.getElementById("summary").dataset;
  const cursors = [...document.querySelectorAll(".log")].map((log) => [log.dataset.phase, log.dataset.cursor]);
  const response = await fetch(`${summary.progress}?${new URLSearchParams(cursors)}`);
  if (response.redirected || [403, 404].includes(response.status)) {
    location.reload();
    return null;
  }
  const progress = await response.json();
  progress.logs.forEach(appendToLog);
  if (progress.stage !== summary.stage) {
    await refreshSummary();
    return POLL_MILLISECONDS;
  }
  if (progress.logs.some((log) => log.has_more)) return 0;
  if (!progress.is_over) return POLL_MILLISECONDS;
  showError();
  return null;
}

async function followRun() {
  // The server may be restarting.
  const pause = await poll().catch(() => 5 * POLL_MILLISECONDS);
  if (pause !== null) setTimeout(followRun, pause);
}

document.querySelectorAll("table").forEach(labelCells);
for (const log of document.querySelectorAll(".log")) log.scrollTop = log.scrollHeight;
if (document.getElementById("summary")) followRun();
