// The Compare page: it asks a source about the view in the URL, and shows the answers.

import {element, region} from '../common/dom.js';
import {followTheme, isOnShow, viewInUrl} from '../common/host.js';
import {controls} from './controls.js';
import {leftOut} from './order.js';
import {results} from './results.js';
import {settled} from './view.js';

/** @import {Change, Outline, Source, Table} from './view.js' */

const LOADING_POLL_MS = 1500;
const EMPTY_POLL_MS = 3000;
const SELECTS = ['tags', 'where', 'average', 'spread'];

/** Asks again only when what the answer rests on has changed. */
function remembering(ask) {
  let [known, answer] = ['', Promise.resolve()];
  return (view, ...basis) => {
    const key = JSON.stringify(basis);
    if (key !== known) {
      known = key;
      answer = ask(view);
      answer.catch(() => {
        known = '';
      });
    }
    return /** @type {Promise<any>} */ (answer);
  };
}

/** @param {Source} source */
export function showPage(source) {
  const url = viewInUrl('compare', source.defaults, () => draw());
  /** @type {Change} */
  const change = (changes) => {
    url.change(changes);
    draw();
  };
  const side = controls(change, source.isLive);
  const output = results(source, change, fail);
  const status = region(({text, hasFailed}) => [
    text && element('span', {className: hasFailed ? 'dropped' : 'faint'}, text),
    hasFailed && element('button', {onclick: refresh}, 'Try again'),
    hasFailed && element('button', {onclick: () => change(source.defaults)}, 'Reset the view'),
  ]);
  const main = element('main', {ariaBusy: 'true'}, Object.assign(status.box, {id: 'status', className: 'row', role: 'status'}), output.box);
  const [askChart, askTable] = [source.chart, source.table].map(remembering);
  /** @type {Outline | undefined} */
  let outline;
  let [latest, isStale, isRefreshing, isAskedAgain, timer] = [0, false, false, false, 0];

  function tell(text, {hasResults = false, hasFailed = false} = {}) {
    status.show({text, hasFailed});
    output.box.hidden = !hasResults;
  }

  /** @param {Error} error */
  function fail(error) {
    tell(`This view cannot be shown: ${error.message}.`, {hasFailed: true});
    main.ariaBusy = 'false';
  }

  /**
   * @param {Outline} known
   * @param {() => boolean} isCurrent
   */
  async function answer(known, isCurrent) {
    const view = settled(url.read(), known);
    side.box.hidden = !known.runs;
    if (!known.runs) return tell(known.is_loading ? 'Reading the logs…' : 'No run has a metric yet. The Sources tab says what became of each file.');
    side.show(view, known);
    const of = (...keys) => [known.version, ...[...SELECTS, ...keys].map((key) => view[key])];
    /** @type {Table} */
    const table = await askTable(view, of('at', 'step', ...(view.average === 'color' ? ['color', 'facet'] : [])));
    // A column that has gone, as when other values are taken, no longer sorts.
    if (!table.columns.some(({key}) => key === view.sort)) view.sort = '';
    if (!isCurrent()) return;
    if (!table.rows.length) return tell('No run passes the filters.');
    view.left_out = leftOut(table, view);
    const [chart, commands] = await Promise.all([
      askChart(view, of('color', 'facet', 'x', 'smooth', 'seeds', 'opened', 'left_out')),
      source.commands(view),
    ]);
    if (!isCurrent()) return;
    tell(known.is_loading ? 'Still reading, so some runs and points are missing…' : '', {hasResults: true});
    await output.show({view, outline: known, chart, table, commands});
  }

  async function draw() {
    if (!outline) return;
    const ticket = ++latest;
    main.ariaBusy = 'true';
    try {
      await answer(outline, () => ticket === latest);
    } catch (error) {
      if (ticket === latest) fail(/** @type {Error} */ (error));
    }
    if (ticket === latest) main.ariaBusy = 'false';
  }

  /** Looks for new data, now or when the page is next on show. */
  async function refresh() {
    isStale = Boolean(outline) && !isOnShow();
    isAskedAgain = isRefreshing;
    if (isStale || isRefreshing) return;
    clearTimeout(timer);
    isRefreshing = true;
    try {
      outline = await source.outline();
      await draw();
      if (outline.is_loading || !outline.runs) timer = setTimeout(refresh, outline.is_loading ? LOADING_POLL_MS : EMPTY_POLL_MS);
    } catch (error) {
      fail(/** @type {Error} */ (error));
    }
    isRefreshing = false;
    if (isAskedAgain) refresh();
  }

  let width = 0;
  const wake = () => (isStale ? refresh() : draw());
  new ResizeObserver(() => {
    if (main.clientWidth !== width) wake();
    width = main.clientWidth;
  }).observe(main);
  document.addEventListener('visibilitychange', wake);
  followTheme(draw);
  side.box.hidden = true;
  tell('Loading…');
  document.body.append(element('div', {id: 'page'}, side.box, main));
  refresh();
  return {refresh};
}
