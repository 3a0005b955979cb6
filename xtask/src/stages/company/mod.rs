//! The stages that run a test with the others of its binary, and with a copy of itself.

mod order;
mod shuffles;
mod twins;

pub(super) use order::{Suspect, draft_for_need, follow_up, offer_leads};
pub(super) use twins::Twins;

use crate::exec::Stop;
use crate::hunt::{Agenda, Hunt, Knowledge, Pass, Stage, TestId};
use crate::model::Provocation::{self, Shuffle, Threads, WholeBinary};
use crate::model::{Family, Outcome, StageId, Status, Trial};
use shuffles::Shuffles;
use std::cell::RefCell;
use std::rc::Rc;

/// What a large CI machine gives libtest.
pub(super) const MANY_THREADS: u32 = 64;

/// This many shuffles put a test before another that sorts earlier 3 times in 4.
const SHUFFLES_IN_PLAN: usize = 2;

/// How often each kind of overlap is tried in a pass after the plan.
const OVERLAPS: usize = 3;

/// In the plan, a smaller group is joined by the tests around it.
const LEAST_COMPANY: usize = 64;

pub(super) struct Company;

/// Tests that run in one process.
struct Party {
    /// The test in whose name they run.
    subject: TestId,
    members: Vec<TestId>,
    /// Those that the pass is for.
    hunted: Rc<[TestId]>,
    shuffles: RefCell<Option<Shuffles>>,
    /// How many shuffles have yet to end, and the source of their seeds.
    running: RefCell<(usize, fastrand::Rng)>,
}

pub(super) struct Experiment {
    party: Rc<Party>,
    way: Way,
    /// As it was started.
    provocations: Vec<Provocation>,
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    /// On one thread, in libtest's order. It comes first, and finds the tests that end the process.
    InOrder,
    Shuffled(u64),
    AsCargo,
    OnManyThreads,
}

impl Stage for Company {
    type Experiment = Experiment;
    type Lead = Suspect;
    const ID: StageId = StageId::Company;
    const SHARE: u32 = 3;
    const RUNS: u32 = 3;

    fn group_size(&self, pass: Pass) -> Option<usize> {
        Some(if pass == Pass::Plan { 512 } else { usize::MAX })
    }

    fn plan(&mut self, known: &mut Knowledge, group: &[TestId], agenda: &mut Agenda<Self>) {
        let parts = match agenda.pass {
            Pass::Plan => {
                known.in_short_parts(&known.with_neighbours(group, LEAST_COMPANY), |it| it.took)
            }
            _ => vec![known.with_neighbours(group, usize::MAX)],
        };
        for members in parts.into_iter().filter(|members| members.len() > 1) {
            let hunted = members.iter().copied().filter(|it| group.binary_search(it).is_ok());
            let hunted: Rc<[TestId]> = hunted.filter(|&it| known.tests[it].is_sociable()).collect();
            let Some(&subject) = hunted.first() else { continue };
            let seeds = fastrand::Rng::with_seed(agenda.pass.seed(known.options.seed));
            let (shuffles, running) = (RefCell::default(), RefCell::new((0, seeds)));
            let party = Rc::new(Party { subject, members, hunted, shuffles, running });
            if agenda.pass == Pass::Plan
                && party.members.iter().all(|&it| known.tests[it].is_live())
            {
                // The baseline has run them in libtest's order, and has found any that end the process.
                offer_other_ways(known, &party, &[], agenda);
            } else {
                offer(known, &party, Way::InOrder, agenda);
            }
        }
    }

    fn start(
        &mut self,
        known: &Knowledge,
        run: &mut Experiment,
        _: &mut Agenda<Self>,
    ) -> Option<Trial> {
        let Party { subject, members, .. } = &*run.party;
        let way = match run.way {
            Way::InOrder => vec![Threads(1)],
            Way::Shuffled(seed) => vec![Threads(1), Shuffle(seed)],
            Way::AsCargo => vec![],
            Way::OnManyThreads => vec![Threads(MANY_THREADS)],
        };
        run.provocations = [known.company(*subject, members), way].concat();
        Some(known.trial(*subject, run.provocations.clone()))
    }

    fn learn(
        &mut self,
        known: &mut Knowledge,
        run: Experiment,
        ran: Outcome,
        agenda: &mut Agenda<Self>,
    ) {
        let party = &run.party;
        if run.way == Way::InOrder && leave_out_a_stranger(known, party, &ran) {
            return offer(known, party, Way::InOrder, agenda);
        }
        if ran.status == Status::Unknown && ran.order.is_empty() {
            let what =
                format!("other orders of the tests in {}", known.binary(party.subject).target.name);
            known.skip_for_all(&what, None, "its harness does not take libtest's flags for that");
        }
        if known.chosen.has(Family::Company) || run.way != Way::InOrder {
            offer_leads(known, party.subject, &run.provocations, &ran, agenda);
        }
        match run.way {
            Way::InOrder => {
                if run.provocations.contains(&WholeBinary) && !ran.cut_short {
                    known.binary_mut(party.subject).took = Some(ran.took);
                }
                offer_other_ways(known, party, &ran.order, agenda);
            }
            Way::Shuffled(_) => {
                if let Some(shuffles) = &mut *party.shuffles.borrow_mut() {
                    shuffles.saw((!ran.cut_short).then_some(&ran.order));
                }
                party.running.borrow_mut().0 -= 1;
                if party.running.borrow().0 == 0 && agenda.pass != Pass::Plan {
                    offer_shuffles(known, party, agenda);
                }
            }
            Way::AsCargo | Way::OnManyThreads => {}
        }
    }

    fn follow_up(
        &mut self,
        hunt: &mut Hunt,
        lead: Suspect,
        _: &mut Agenda<Self>,
    ) -> Result<(), Stop> {
        follow_up(hunt, lead)
    }
}

fn offer(known: &Knowledge, party: &Rc<Party>, way: Way, agenda: &mut Agenda<Company>) {
    let run = Experiment { party: party.clone(), way, provocations: Vec::new() };
    let offer = agenda.run(party.subject, run, known.cost(&party.members));
    // One party after another, so that a budget that ends early has finished some.
    offer.for_tests(party.hunted.clone()).score(u32::MAX - party.subject as u32);
}

fn offer_other_ways(
    known: &mut Knowledge,
    party: &Rc<Party>,
    own_order: &[String],
    agenda: &mut Agenda<Company>,
) {
    party.shuffles.replace(known.chosen.has(Family::Company).then(|| Shuffles::after(own_order)));
    offer_shuffles(known, party, agenda);
    offer_overlaps(known, party, agenda);
}

/// After the plan, it shuffles until each test has come before each other.
fn offer_shuffles(known: &Knowledge, party: &Rc<Party>, agenda: &mut Agenda<Company>) {
    let Some(shuffles) = &mut *party.shuffles.borrow_mut() else { return };
    let (running, seeds) = &mut *party.running.borrow_mut();
    *running = if agenda.pass == Pass::Plan { SHUFFLES_IN_PLAN } else { shuffles.next_batch() };
    for _ in 0..*running {
        offer(known, party, Way::Shuffled(seeds.u32(..).into()), agenda);
    }
}

fn offer_overlaps(known: &mut Knowledge, party: &Rc<Party>, agenda: &mut Agenda<Company>) {
    if known.binary(party.subject).target.is_single_threaded() {
        let reason = "RUST_TEST_THREADS is 1, so `cargo test` never overlaps them";
        return known.skip_for_all("tests on many threads", None, reason);
    }
    if !known.may_force_overlap(party.subject) {
        let reason = "with their writes unprotected, one test can undo another's backup";
        return known.skip_for_all("tests on many threads, or paused together", None, reason);
    }
    // In the plan, the baseline has run them as cargo does.
    let is_plan = agenda.pass == Pass::Plan;
    for _ in 0..if is_plan { 1 } else { OVERLAPS } {
        offer(known, party, Way::OnManyThreads, agenda);
        if !is_plan && known.chosen.has(Family::Company) {
            offer(known, party, Way::AsCargo, agenda);
        }
    }
}

/// A test that is mere company has had no baseline, and may hang or end the process.
fn leave_out_a_stranger(known: &mut Knowledge, party: &Party, ran: &Outcome) -> bool {
    let last = ran.order.last().and_then(|name| known.named(party.subject, name));
    let is_stranger =
        |&test: &TestId| !known.tests[test].is_live() && !known.tests[test].is_disruptive;
    let stranger = last.filter(|_| ran.cut_short).filter(is_stranger);
    stranger.map(|test| known.tests[test].is_disruptive = true).is_some()
}
