// Loop inversion, as a transform for the AssemblyScript compiler. V8 lifts invariant work out of a loop only if the loop
// tests at the bottom. Otherwise it even sinks work that was written before the loop into every pass.
import { type Expression, ForStatement, Node, type Parser, type Statement, WhileStatement } from 'assemblyscript';

/** `if (condition) do body; while (step, condition);`, in which `continue` still takes the step. */
function testedAtBottom(condition: Expression, step: Expression | null, body: Statement): Statement {
  const { range } = condition;
  const again = step ? Node.createCommaExpression([step, condition], range) : condition;
  return Node.createIfStatement(condition, Node.createDoStatement(body, again, range), null, range);
}

function inverted(node: Node): Node {
  if (node instanceof WhileStatement) return testedAtBottom(node.condition, null, node.body);
  if (!(node instanceof ForStatement && node.condition)) return node;
  const loop = testedAtBottom(node.condition, node.incrementor, node.body);
  return Node.createBlockStatement(node.initializer ? [node.initializer, loop] : [loop], node.range);
}

function invertWithin(parent: object): void {
  for (const [name, child] of Object.entries(parent)) {
    if (!(child instanceof Node || Array.isArray(child))) continue;
    invertWithin(child);
    if (child instanceof Node) Reflect.set(parent, name, inverted(child));
  }
}

export class InvertLoops {
  afterParse({ sources }: Parser): void {
    for (const source of sources) if (!source.isLibrary) invertWithin(source.statements);
  }
}
