import { acceptCompletion, autocompletion, closeBrackets, closeBracketsKeymap, closeCompletion } from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { bracketMatching } from '@codemirror/language';
import { setDiagnostics, type Diagnostic } from '@codemirror/lint';
import type { Text } from '@codemirror/state';
import { EditorView, keymap, lineNumbers, placeholder } from '@codemirror/view';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { completions, dialect } from './language';
import { look } from './look';
import type { Relation } from './schema';

export interface Mark {
  /** In UTF-16 units, from 0. */
  offset: number;
  message: string;
}

interface Props {
  text: string;
  relations: Relation[];
  mark?: Mark;
  autoFocus?: boolean;
  onChange: (text: string) => void;
  onSelect?: (range: { from: number; to: number }) => void;
  onRun: () => void;
}

function diagnose(doc: Text, { offset, message }: Mark): Diagnostic {
  const from = Math.max(0, Math.min(offset, doc.toString().trimEnd().length - 1));
  const token = /^("[^"]*"|'[^']*'|[\p{L}\p{N}_.]+|[^])?/u.exec(doc.sliceString(from))![0];
  return { from, to: from + token.length, severity: 'error', message };
}

export function Editor(props: Props) {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const latest = useRef(props);
  latest.current = props;

  useLayoutEffect(() => {
    // In a shadow root CodeMirror adds its styles without a <style> element, which the Content-Security-Policy forbids.
    const root = host.current!.attachShadow({ mode: 'open' });
    function run(editor: EditorView) {
      closeCompletion(editor);
      latest.current.onRun();
      return true;
    }
    const editor = new EditorView({
      parent: root,
      root,
      extensions: [
        keymap.of([{ key: 'Mod-Enter', run }, { key: 'Tab', run: acceptCompletion }, ...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap]),
        autocompletion({ override: [completions(() => latest.current.relations)], icons: false }),
        dialect, look, lineNumbers(), history(), bracketMatching(), closeBrackets(), EditorView.lineWrapping,
        placeholder('SELECT …'),
        EditorView.contentAttributes.of({ 'aria-label': 'SQL' }),
        EditorView.updateListener.of(({ docChanged, selectionSet, state }) => {
          if (docChanged) latest.current.onChange(state.doc.toString());
          if (docChanged || selectionSet) latest.current.onSelect?.(state.selection.main);
        }),
      ],
    });
    view.current = editor;
    if (latest.current.autoFocus) editor.focus();
    return () => editor.destroy();
  }, []);

  useLayoutEffect(() => {
    const editor = view.current!;
    if (editor.state.doc.toString() === props.text) return;
    const insert = editor.state.toText(props.text);
    editor.dispatch({ changes: { from: 0, to: editor.state.doc.length, insert }, selection: { anchor: insert.length } });
  }, [props.text]);

  const { offset, message } = props.mark ?? {};
  useLayoutEffect(() => {
    const editor = view.current!;
    const marks = offset === undefined || message === undefined ? [] : [diagnose(editor.state.doc, { offset, message })];
    editor.dispatch(setDiagnostics(editor.state, marks), { effects: marks.map(({ from }) => EditorView.scrollIntoView(from)) });
  }, [offset, message]);

  return <div ref={host} class="editor" />;
}
