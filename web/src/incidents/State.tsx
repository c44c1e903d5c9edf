import { Badge, type Tone } from '../ui/Badge';

const tones: Record<string, Tone> = { firing: 'bad', failed: 'bad', pending: 'warn', acknowledged: 'accent', resolved: 'good', recovered: 'good', ok: 'good' };

/** The state of an incident or of an alert. */
export const State = ({ state }: { state: string }) => <Badge tone={tones[state]} dot>{state}</Badge>;
