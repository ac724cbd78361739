// The Sources tab. Users' text reaches the page only through `append`, which never parses it.

const REFRESH_MS = 2000;
const TYPING_MS = 120;

const STYLE = `
  :root { color-scheme: light; --paper: #fff; --ink: #212121; --faint: #616161; --rule: #e0e0e0;
          --dropped: #c62828; --guessed: #a65300; }
  :root.dark { color-scheme: dark; --paper: #303030; --ink: #fff; --faint: #bdbdbd; --rule: #555;
               --dropped: #ff8a80; --guessed: #ffcc80; }
  body { margin: 0; padding: 16px 24px; background: var(--paper); color: var(--ink);
         font: 13px/1.5 Roboto, Noto, sans-serif; }
  header, .heading { display: flex; align-items: baseline; gap: 12px; }
  h2 { margin: 24px 0 4px; font-size: 15px; font-weight: 500; }
  input { width: min(420px, 60%); padding: 6px 8px; font: inherit; }
  table { width: 100%; border-collapse: collapse; }
  th, td { padding: 5px 16px 5px 0; border-bottom: 1px solid var(--rule); text-align: left;
           vertical-align: top; white-space: nowrap; }
  td.text { white-space: normal; overflow-wrap: anywhere; }
  th, .faint, .skipped { color: var(--faint); font-weight: 400; }
  .shape { margin-left: 16px; }
  .number { text-align: right; font-variant-numeric: tabular-nums; }
  .dropped { color: var(--dropped); }
  .guessed { color: var(--guessed); }
`;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const count = (number) => number.toLocaleString();
const lineEach = (files, text) => files.map((file) => element('div', {}, text(file)));
const date = (seconds) => (seconds ? new Date(seconds * 1000).toLocaleString() : '');
const shape = ({sample, tags}) =>
  element('div', {className: 'faint shape'}, element('code', {}, sample), ` gives ${tags.join(', ')}`);

// A column is its title, its class and its cell's content.
const NOTICE_COLUMNS = [
  ['Kind', '', (notice) => [element('span', {className: notice.level}, notice.level)]],
  ['File', 'text', (notice) => [notice.line ? `${notice.path}:${notice.line}` : notice.path]],
  ['Cause', 'text', (notice) => [notice.cause]],
  ['To change it', 'text', (notice) => [notice.remedy]],
];
const RUN_COLUMNS = [
  ['Run', 'text', (run) => [run.name]],
  ['Files', 'text', (run) => run.files.map((file) => element('div', {}, file.path, ...file.shapes.map(shape)))],
  ['Reader', '', (run) => lineEach(run.files, (file) => file.reader)],
  ['Step column', '', (run) => lineEach(run.files, (file) => file.step || '–')],
  ['Tags', 'number', (run) => [count(run.tags)]],
  ['Points', 'number', (run) => [count(run.points)]],
  ['Hparams', 'number', (run) => [count(run.hparams)]],
  ['Status', '', (run) => [run.status ?? '']],
  ['Last update', '', (run) => [date(Math.max(0, ...run.files.map((file) => file.modified)))]],
];

function pagedTable(id, title, columns, turnTo) {
  const range = element('span', {className: 'faint'});
  const back = element('button', {}, 'Previous');
  const forward = element('button', {}, 'Next');
  const titles = columns.map(([name, className]) => element('th', {className}, name));
  const body = element('tbody', {});
  const table = element('table', {}, element('thead', {}, element('tr', {}, ...titles)), body);
  const heading = element('div', {className: 'heading'}, element('h2', {}, title), range, back, forward);
  let shown = '';

  function show(page) {
    // Redrawing an unchanged table would drop the text that a user has selected in it.
    if (shown === (shown = JSON.stringify(page))) return;
    const {total, start, size, items} = page;
    const row = (item) => columns.map(([, className, cell]) => element('td', {className}, ...cell(item)));
    body.replaceChildren(...items.map((item) => element('tr', {}, ...row(item))));
    const span = total > size ? `${count(start + 1)}–${count(start + items.length)} of ` : '';
    range.textContent = total ? span + count(total) : 'none';
    table.hidden = !total;
    back.hidden = forward.hidden = total <= size;
    back.disabled = !start;
    forward.disabled = start + size >= total;
    back.onclick = () => turnTo(start - size);
    forward.onclick = () => turnTo(start + size);
  }
  return {section: element('section', {id}, heading, table), show};
}

function followTheme() {
  const host = window.parent.document.body;
  const apply = () => document.documentElement.classList.toggle('dark', host.classList.contains('dark-mode'));
  new MutationObserver(apply).observe(host, {attributeFilter: ['class']});
  apply();
}

function progressText({read, total, loaded}) {
  if (read < total) return `Reading: ${count(read)} of ${count(total)} files`;
  return loaded ? 'Up to date' : 'Looking for logs';
}

export function render() {
  const query = {filter: '', runs: 0, notices: 0};
  const change = (changes) => refresh(Object.assign(query, changes));
  const filter = element('input', {type: 'search', placeholder: 'Filter by run, file, tag or cause', ariaLabel: 'Filter'});
  const status = element('span', {id: 'progress', className: 'faint', role: 'status'});
  const runs = pagedTable('runs', 'Runs', RUN_COLUMNS, (start) => change({runs: start}));
  const notices = pagedTable('notices', 'Notices', NOTICE_COLUMNS, (start) => change({notices: start}));
  let timer;
  let latest = 0;

  async function refresh() {
    const ticket = ++latest;
    clearTimeout(timer);
    try {
      // The frame stays alive behind other tabs, where it has no size.
      if (ticket === 1 || (window.innerWidth && !document.hidden)) {
        const answer = await (await fetch(`sources?${new URLSearchParams(query)}`)).json();
        if (ticket !== latest) return;
        status.textContent = progressText(answer.progress);
        runs.show(answer.runs);
        notices.show(answer.notices);
      }
    } catch {
      status.textContent = 'TensorBoard is not answering';
    }
    if (ticket === latest) timer = setTimeout(refresh, REFRESH_MS);
  }

  let typing;
  filter.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => change({filter: filter.value, runs: 0, notices: 0}), TYPING_MS);
  };
  followTheme();
  document.head.append(element('style', {}, STYLE));
  document.body.append(element('header', {}, filter, status), notices.section, runs.section);
  refresh();
}
