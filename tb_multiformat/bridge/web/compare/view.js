// What the page is set to, and the answers that it draws. `reports/page/` is the other side.

export const DEFAULT_VIEW = {
  tags: /** @type {string[]} */ ([]),
  color: '',
  facet: '',
  x: '',
  smooth: 0,
  log_x: false,
  log_y: false,
  where: /** @type {Condition[]} */ ([]),
  average: 'seeds',
  spread: 'std',
  seeds: false,
  opened: /** @type {string[]} */ ([]),
  hidden: /** @type {string[]} */ ([]),
  left_out: /** @type {string[]} */ ([]),
  draws_all: false,
  at: 'last',
  step: 0,
  sort: '',
  descending: false,
};

/** As a view's `color`, a colour for each line. An empty `color` is the outline's choice. */
export const EACH_LINE = '*';

/**
 * @typedef {typeof DEFAULT_VIEW} View
 * @typedef {(changes: Partial<View>) => void} Change
 * @typedef {[key: string, operator: string, values: string[]]} Condition
 * @typedef {{name: string, units: string[], has_best: boolean}} Metric
 * @typedef {{runs: number, metrics: Metric[], main: string[], axes: string[], color: string,
 *   hparams: [string, string[]][], palette: string[], version?: string, is_loading?: boolean,
 *   notes?: string[]}} Outline
 * @typedef {{run: string, state: string, x: Float64Array, y: Float64Array}} Seed
 * @typedef {{row: string, label: string, color: number, x: Float64Array, y: Float64Array,
 *   spread: Float64Array | null, seeds: Seed[]}} Line
 * @typedef {{metric: string, facet: string, axis: string, lines: Line[]}} Panel
 * @typedef {{panels: Panel[], legend: string[], legend_title: string, notes: string[]}} Chart
 * @typedef {{values: any[], texts: string[], seeds: [run: string, state: string][]}} Row
 * @typedef {{columns: {key: string, title: string, role: string}[], rows: Row[]}} Table
 */

/**
 * Where answers come from: TensorBoard, or what a report holds.
 * @typedef {object} Source
 * @property {boolean} isLive Whether it can compute what it has not stored.
 * @property {View} defaults
 * @property {Promise<any>} plotly
 * @property {() => Promise<Outline>} outline
 * @property {(view: View) => Promise<Chart>} chart
 * @property {(view: View) => Promise<Table>} table
 * @property {(view: View) => Promise<string>} csv
 * @property {(view: View) => Promise<Record<string, string>>} commands
 */

/**
 * The view, with the outline's choices where the user has made none.
 * @param {View} view
 * @param {Outline} outline
 * @returns {View}
 */
export function settled(view, outline) {
  const color = view.color === EACH_LINE ? '' : view.color || outline.color;
  return {...view, color, tags: view.tags.length ? view.tags : outline.main};
}

/**
 * A chart as it is sent has each panel's numbers in one block of little-endian doubles.
 * @returns {Chart}
 */
export function unpacked(chart) {
  const panels = chart.panels.map(({numbers, lines, ...panel}) => {
    const text = atob(numbers);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    const all = new Float64Array(bytes.buffer);
    let end = 0;
    const take = (size) => {
      end += size;
      return all.subarray(end - size, end);
    };
    const line = ([row, label, color, size, hasSpread, seeds]) => ({
      row,
      label,
      color,
      x: take(size),
      y: take(size),
      spread: hasSpread ? take(size) : null,
      seeds: seeds.map(([run, state, own]) => ({run, state, x: take(own), y: take(own)})),
    });
    return {...panel, lines: lines.map(line)};
  });
  return {...chart, panels};
}

/**
 * @param {string[]} list
 * @param {string} item
 */
export const toggled = (list, item) => (list.includes(item) ? list.filter((each) => each !== item) : [...list, item]);

/** Whether a seed's state is one to warn of. */
export const isTrouble = (/** @type {string} */ state) => state === 'failed' || state === 'diverged';
