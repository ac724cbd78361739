// One file or folder of a logdir: what became of it, and how to change that.

import {count, element, faint, region} from '../common/dom.js';
import {link, notices, snippet, table} from './parts.js';

const STATES = {untried: 'not tried', missing: 'not found'};

const state = (entry) => element('span', {className: entry.state}, STATES[entry.state] ?? entry.state);
const baseName = (place) => place.label.split('/').pop();

const COLUMNS = [
  ['Column', 'text', (column) => column.name],
  ['Role', '', (column) => column.role],
  ['Reason', 'text wide faint', (column) => column.reason],
];
const SHAPES = [
  ['A line', 'text wide', (shape) => element('code', {}, shape.sample)],
  ['Gives', 'text labelled', (shape) => shape.tags.join(', ')],
];
const SERVED = [
  ['Tag', 'text', (series) => series.tag],
  ['Run', 'text labelled', (series) => series.run],
  ['Points', 'number labelled', (series) => count(series.points)],
  ['Steps', 'number labelled', (series) => series.steps.map(count).join(' to ')],
];
const ENTRIES = [
  ['Name', 'text', (entry) => link(entry.place, baseName(entry.place) + (entry.state === 'folder' ? '/' : ''))],
  ['State', '', state],
  ['Why', 'text wide faint', (entry) => entry.reason],
];

function section(title, columns, items = [], total = items.length) {
  if (!items.length) return [];
  const rest = total > items.length && element('p', {className: 'faint'}, `and ${count(total - items.length)} more`);
  return [title && element('h3', {}, title), table(columns, items), rest];
}

function axes({step, time, has_times: hasTimes}) {
  const absent = hasTimes ? "the log's own" : "no column, so every point has the file's modification time";
  return [element('p', {}, faint('Step: '), step || 'no column'), element('p', {}, faint('Time: '), time ?? absent)];
}

export function entries(folder) {
  return section('', ENTRIES, folder.entries, folder.totals?.entries);
}

function chooser(snippets) {
  if (!snippets.length) return [];
  const chosen = element('div', {});
  const options = snippets.map(({purpose}) => element('option', {}, purpose));
  const select = element('select', {ariaLabel: 'Change how it is read'}, options);
  const show = () => chosen.replaceChildren(snippet(snippets[select.selectedIndex]));
  select.onchange = show;
  show();
  return [element('h3', {}, 'Change how it is read'), options.length > 1 && select, chosen];
}

/** Each part is drawn by itself, so that a growing log does not undo a choice being made. */
export function fileView() {
  /** @type {[(file: any) => any, (data: any) => any][]} */
  const drawers = [
    [({parents}) => parents, (parents) => parents.length > 0 && element('div', {}, faint('In '), parents.flatMap((each) => [link(each, baseName(each)), ' / ']))],
    [({state, reason}) => ({state, reason}), (file) => element('p', {className: 'row', id: 'verdict'}, state(file), file.reason)],
    [(file) => file.notices, (groups) => notices(groups, {isOpen: true})],
    [({lines}) => lines, (lines) => lines.length > 0 && [element('h3', {}, 'First lines'), element('pre', {id: 'lines', tabIndex: 0}, lines.join('\n'))]],
    [(file) => file, (file) => [
      file.served && [element('h3', {}, 'How it is read'), ...axes(file)],
      section('', COLUMNS, file.columns, file.totals?.columns),
      section('Kinds of line', SHAPES, file.shapes),
      section('Points served', SERVED, file.served, file.totals?.served),
      entries(file),
    ].flat()],
    [({snippets}) => snippets, chooser],
  ];
  const parts = drawers.map(([pick, draw]) => ({pick, ...region(draw)}));
  const title = element('h2', {tabIndex: -1});

  function show(file) {
    if (title.textContent !== file.place.label) title.textContent = file.place.label;
    for (const part of parts) part.show(part.pick(file));
  }
  return {box: element('section', {id: 'file'}, title, parts.map((part) => part.box)), title, show};
}
