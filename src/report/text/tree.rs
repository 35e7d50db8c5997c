//! Call trees, drawn so that deep ones still leave room for names.

use super::cells::{Mark, heat, share_columns};
use super::page::{DIM, HOT, PLAIN, Page};
use super::table::{self, Cell, Column, Name, Need, Row};
use crate::analysis::tree::{Direction, Tree};
use crate::profile::Clock;
use crate::report::units;

/// Roughly the columns that the figures and a short name take; indentation may have the rest.
const RESERVED_WIDTH: usize = 58;
const MIN_LEVELS: usize = 4;
/// Of a long path without branches, which is mostly recursion, this many rows are shown at each end.
const CHAIN_ENDS: usize = 16;
/// Going up, every path ends in the same few functions, so fewer will do.
const CALLER_CHAIN_ENDS: usize = 4;

pub fn write(page: &mut Page, direction: Direction) {
    let tree = Tree::of(page.profile, page.summary, direction, page.options.min_percent);
    match direction {
        Direction::TopDown => page.heading("Top-down tree", "each function above its callees"),
        Direction::BottomUp => {
            page.heading("Bottom-up tree", "each function's self time, divided among its callers")
        }
    }
    let rows = Drawing::new(page, &tree, direction).rows();
    if rows.is_empty() {
        page.paragraph("No path has that much time.");
    } else {
        let title = match direction {
            Direction::BottomUp if !page.summary.estimated => "self",
            _ => page.total_title(),
        };
        let columns = [
            share_columns(title, Need::Medium),
            vec![Column::under(title, "waiting", Need::Medium)],
            share_columns("self", Need::Low)[..2].to_vec(),
            vec![Column::new("")],
        ];
        table::write(page, &columns.concat(), "function", &rows);
    }
    if page.options.min_percent > 0.0 {
        let least = page.options.min_percent;
        page.styled(
            &format!("… paths under {least}% are left out; see them with --min-percent P or --all"),
            DIM,
            0,
        );
    }
}

struct Drawing<'a> {
    page: &'a Page<'a>,
    tree: &'a Tree,
    direction: Direction,
    /// The levels of indentation that there is room for.
    levels: usize,
    /// Whether the tree is so deep that an only child stays at its parent's level.
    compact: bool,
}

/// A node that is still to be drawn, with the others of its branch.
struct Branch {
    node: usize,
    level: usize,
    is_last: bool,
}

impl<'a> Drawing<'a> {
    fn new(page: &'a Page, tree: &'a Tree, direction: Direction) -> Self {
        let levels = (page.options.width.saturating_sub(RESERVED_WIDTH) / 2).max(MIN_LEVELS);
        let mut depths: Vec<usize> = Vec::with_capacity(tree.nodes.len());
        for node in &tree.nodes {
            let above = node.parent.map_or(0, |parent| depths[parent]);
            depths.push(above + usize::from(!page.is_start_up(node.function)));
        }
        Self { page, tree, direction, levels, compact: depths.iter().any(|&depth| depth > levels + 1) }
    }

    fn rows(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        let mut pending: Vec<Branch> =
            self.roots().into_iter().rev().map(|node| Branch { node, level: 0, is_last: true }).collect();
        // For each level above the branch in hand, whether more branches follow there.
        let mut open: Vec<bool> = Vec::new();
        while let Some(Branch { node, level, is_last }) = pending.pop() {
            open.truncate(level.saturating_sub(1));
            let mut prefix = String::new();
            if level > 0 {
                prefix = self.guides(&open) + if is_last { "└ " } else { "├ " };
                open.push(!is_last);
            }
            rows.push(self.row(node, prefix));
            let chain = self.chain_below(node);
            self.draw_chain(&chain, &open, &mut rows);
            let children = self.children(chain.last().copied().unwrap_or(node));
            let branch = |(at, node)| Branch { node, level: level + 1, is_last: at == 0 };
            pending.extend(children.into_iter().rev().enumerate().map(branch));
        }
        rows
    }

    fn roots(&self) -> Vec<usize> {
        self.without_start_up(&self.tree.roots)
    }

    fn children(&self, at: usize) -> Vec<usize> {
        self.without_start_up(&self.tree.nodes[at].children)
    }

    /// Puts what lies below them in the place of nodes that only start the program or a thread.
    fn without_start_up(&self, nodes: &[usize]) -> Vec<usize> {
        let (mut shown, mut pending) = (Vec::new(), nodes.to_vec());
        while let Some(at) = pending.pop() {
            let node = &self.tree.nodes[at];
            if self.page.is_start_up(node.function) { pending.extend(&node.children) } else { shown.push(at) }
        }
        let seconds = |at: usize| self.tree.nodes[at].total.seconds;
        shown.sort_by(|&a, &b| seconds(b).total_cmp(&seconds(a)).then(a.cmp(&b)));
        shown
    }

    fn chain_below(&self, node: usize) -> Vec<usize> {
        let only_child = |&at: &usize| match self.children(at)[..] {
            [child] if self.compact => Some(child),
            _ => None,
        };
        std::iter::successors(only_child(&node), only_child).collect()
    }

    fn draw_chain(&self, chain: &[usize], open: &[bool], rows: &mut Vec<Row>) {
        let prefix = || format!("{}{} ", self.guides(open), self.page.mark(Mark::OnlyChild));
        let ends = self.page.limit(match self.direction {
            Direction::TopDown => CHAIN_ENDS,
            Direction::BottomUp => CALLER_CHAIN_ENDS,
        });
        let left_out = chain.len().saturating_sub(ends.saturating_mul(2));
        for (step, &node) in chain.iter().enumerate() {
            if left_out < 2 || step < ends || step >= ends + left_out {
                rows.push(self.row(node, prefix()));
            } else if step == ends {
                rows.push(
                    Row::remark(format!("… {} more levels", units::count(left_out as u64))).after(prefix()),
                );
            }
        }
    }

    /// Past the levels that fit, a number stands for the outer ones.
    fn guides(&self, open: &[bool]) -> String {
        let draw =
            |open: &[bool]| open.iter().map(|&more| if more { "│ " } else { "  " }).collect::<String>();
        if open.len() < self.levels {
            return draw(open);
        }
        let step = self.levels / 2;
        let skipped = ((open.len() - self.levels) / step + 2) * step;
        let skipped = skipped.min(open.len());
        format!("+{skipped:<3}{}", draw(&open[skipped..]))
    }

    fn row(&self, at: usize, prefix: String) -> Row {
        let (page, node) = (self.page, &self.tree.nodes[at]);
        let mut cells = page.share(&node.total, PLAIN);
        cells.push(match page.profile.clock {
            Clock::Wall => page.time_cell(node.total.waiting_seconds),
            Clock::Cpu => Cell::default(),
        });
        let own = (self.direction == Direction::TopDown).then_some(node.own);
        cells.extend(page.share_if_any(own, heat(&node.own)).into_iter().take(2));
        cells.push(if node.hot { Cell::new(page.mark(Mark::HotPath), HOT) } else { Cell::default() });
        Row::new(cells, Name::Function(node.function)).after(prefix).styled(if node.hot {
            HOT
        } else {
            PLAIN
        })
    }
}
