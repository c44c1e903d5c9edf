import { useEffect, useState } from 'preact/hooks';
import { Dialog } from '../ui/Dialog';
import { pages } from './pages';
import { href, navigate } from './route';

function isTyping(event: KeyboardEvent): boolean {
  const [target] = event.composedPath();
  return target instanceof HTMLElement && (target.isContentEditable || target.closest('input, textarea, select, dialog') !== null);
}

export function Shortcuts() {
  const [listed, setListed] = useState(false);
  useEffect(() => {
    let previous = '';
    function press(event: KeyboardEvent) {
      if (isTyping(event) || event.ctrlKey || event.metaKey || event.altKey) return;
      const page = previous === 'g' && pages.find(({ key }) => key === event.key);
      previous = event.key;
      if (page) navigate(href([page.path]));
      if (event.key === '?') setListed(true);
      if (page) event.preventDefault();
    }
    addEventListener('keydown', press);
    return () => removeEventListener('keydown', press);
  }, []);
  if (!listed) return null;
  return (
    <Dialog title="Keyboard shortcuts" onClose={() => setListed(false)}>
      <dl class="facts">
        {pages.map(({ key, label }) => <div key={key}><dt><kbd>G</kbd> <kbd>{key.toUpperCase()}</kbd></dt><dd>{label}</dd></div>)}
        <div><dt><kbd>Ctrl</kbd> <kbd>Enter</kbd></dt><dd>Run the query, or the selected part</dd></div>
        <div><dt><kbd>Ctrl</kbd> <kbd>Space</kbd></dt><dd>Complete a name</dd></div>
      </dl>
    </Dialog>
  );
}
