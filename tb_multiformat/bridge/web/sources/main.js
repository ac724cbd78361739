// The Sources tab: an overview of runs and notices, and a view of any one file.

import {addStyles, count, element, faint, region} from '../common/dom.js';
import {followTheme, isOnShow, viewInUrl} from '../common/host.js';
import {entries, fileView} from './file_view.js';
import {link, notices, table} from './parts.js';

const REFRESH_MS = 2000;
const TYPING_MS = 120;

const distinct = (files, text) => [...new Set(files.map(text).filter(Boolean))].join(', ');
const date = (seconds) => (seconds ? new Date(seconds * 1000).toLocaleString() : '');

const RUN_COLUMNS = [
  ['Run', 'text wide', (run) => run.name],
  ['Files', 'text wide', (run) => run.files.map((file) => element('div', {}, link(file.place)))],
  ['Reader', 'labelled', (run) => distinct(run.files, (file) => file.reader)],
  ['Step', 'text labelled', (run) => distinct(run.files, (file) => file.step)],
  ['Tags', 'number labelled', (run) => count(run.tags)],
  ['Points', 'number labelled', (run) => count(run.points)],
  ['Hparams', 'number labelled', (run) => count(run.hparams)],
  ['Status', 'labelled', (run) => run.status],
  ['Updated', 'labelled', (run) => date(Math.max(0, ...run.files.map((file) => file.modified)))],
];

function pagedSection(id, title, draw, turnTo) {
  const range = faint();
  const back = element('button', {}, 'Previous');
  const forward = element('button', {}, 'Next');
  const body = region((items) => items.length > 0 && draw(items));
  const heading = element('div', {className: 'row'}, element('h2', {}, title), range, back, forward);

  function show({total, start, size, items}) {
    body.show(items);
    const span = total > size ? `${count(start + 1)}–${count(start + items.length)} of ` : '';
    range.textContent = total ? span + count(total) : 'none';
    back.hidden = forward.hidden = total <= size;
    back.disabled = !start;
    forward.disabled = start + size >= total;
    back.onclick = () => turnTo(start - size);
    forward.onclick = () => turnTo(start + size);
  }
  return {box: element('section', {id}, heading, body.box), show};
}

function summary({runs, read, skipped, to_look_at: toLookAt}) {
  const tile = (number, one, many, className = '') =>
    element('div', {}, element('b', {className}, count(number)), ' ', number === 1 ? one : many);
  return element(
    'div',
    {id: 'summary'},
    tile(runs, 'run', 'runs'),
    tile(read, 'file read', 'files read'),
    tile(skipped, 'file tried and skipped', 'files tried and skipped'),
    tile(toLookAt, 'notice needs a look', 'notices need a look', toLookAt ? 'guessed' : ''),
  );
}

function progressText({read, total, loaded}) {
  if (read < total) return `Reading: ${count(read)} of ${count(total)} files`;
  return loaded ? 'Up to date' : 'Looking for logs';
}

async function get(route) {
  const answer = await fetch(route);
  if (!answer.ok) throw new Error(answer.statusText);
  return answer.json();
}

const lookUp = ({logdir, within}) => get(`file?logdir=${logdir}&path=${within}`);

/** What a user types is relative to any logdir, or starts with a logdir's name, or is a full path. */
async function find(typed, logdirs) {
  let file;
  for (const {logdir, label} of logdirs) {
    const path = typed.startsWith(`${label}/`) ? typed.slice(label.length + 1) : typed;
    file = await lookUp({logdir, within: encodeURIComponent(path)});
    if (file.state !== 'missing') break;
  }
  return file?.place;
}

export function render() {
  // `logdir` is -1 in the overview. Else it and `within` are the place of the file on show.
  const url = viewInUrl('sources', {filter: '', runs: 0, groups: 0, logdir: -1, within: ''}, () => navigated());
  const change = (changes) => {
    url.change(changes, {replaces: true});
    refresh();
  };
  const filter = element('input', {type: 'search', placeholder: 'Filter by run, file, tag or cause', ariaLabel: 'Filter'});
  const path = element('input', {placeholder: 'Path of any file in the logdir', ariaLabel: 'Path to look up'});
  const form = element('form', {}, path, element('button', {}, 'Look up'));
  const status = element('span', {id: 'progress', className: 'faint', role: 'status'});
  const roots = region((each) => each.map((logdir) => element('div', {}, link(logdir, logdir.path))));
  const counts = region(summary);
  const groups = pagedSection('notices', 'Notices', notices, (start) => change({groups: start}));
  const runs = pagedSection('runs', 'Runs', (items) => table(RUN_COLUMNS, items), (start) => change({runs: start}));
  const files = region((top) => top?.entries?.length > 0 && [element('h2', {}, 'Files'), ...entries(top)]);
  const overview = element('div', {}, counts.box, element('div', {className: 'bar'}, filter, form), groups.box, runs.box, files.box);
  const file = fileView();
  const back = element('button', {onclick: () => open(null)}, 'Back to the overview');
  const detail = element('div', {hidden: true}, element('p', {}, back), file.box);
  let logdirs = [];
  let opener, timer, typing;
  let scrolled = 0;
  let latest = 0;

  async function update(isCurrent) {
    const view = url.read();
    const place = view.logdir < 0 ? null : view;
    const answer = await get(`sources?filter=${encodeURIComponent(view.filter)}&runs=${view.runs}&groups=${view.groups}`);
    logdirs = answer.logdirs;
    // With no run to show, the files themselves are the place to start from.
    const asked = place ?? (answer.summary.runs ? null : logdirs[0]);
    const found = asked && (await lookUp(asked));
    if (!isCurrent()) return;
    const progress = progressText(answer.progress);
    if (status.textContent !== progress) status.textContent = progress;
    roots.show(logdirs);
    counts.show(answer.summary);
    groups.show(answer.groups);
    runs.show(answer.runs);
    if (place) file.show(found);
    else files.show(found ?? null);
    overview.hidden = Boolean(place);
    detail.hidden = !place;
  }

  async function refresh() {
    const ticket = ++latest;
    clearTimeout(timer);
    try {
      if (ticket === 1 || isOnShow()) await update(() => ticket === latest);
    } catch {
      status.textContent = 'TensorBoard is not answering';
    }
    if (ticket === latest) timer = setTimeout(refresh, REFRESH_MS);
  }

  async function navigated() {
    filter.value = url.read().filter;
    await refresh();
    (overview.hidden ? file.title : opener?.isConnected ? opener : filter).focus();
    window.scrollTo(0, overview.hidden ? 0 : scrolled);
  }

  function open(place) {
    if (!overview.hidden) [opener, scrolled] = [document.activeElement, window.scrollY];
    url.change({logdir: place?.logdir ?? -1, within: place?.within ?? ''});
    return navigated();
  }

  filter.value = url.read().filter;
  filter.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => change({filter: filter.value, runs: 0, groups: 0}), TYPING_MS);
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    find(path.value.trim(), logdirs).then(open, refresh);
  };
  document.addEventListener('open-place', (event) => open(/** @type {CustomEvent} */ (event).detail));
  document.addEventListener('keydown', (event) => event.key === 'Escape' && overview.hidden && open(null));
  followTheme();
  addStyles('common/base.css', 'sources/main.css');
  document.body.append(element('header', {className: 'row'}, faint('Browse'), roots.box, status), overview, detail);
  refresh();
}
