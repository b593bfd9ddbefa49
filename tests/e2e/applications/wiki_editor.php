<?php
// A MediaWiki maintenance script. It answers each line of its input with one of JSON:
//
//   edit NUMBER   makes a page, and changes, moves and deletes older ones
//   search WORD   the titles that the search index has for it
//   read TITLE    that page as HTML

use MediaWiki\MediaWikiServices;

require_once getenv('MW_INSTALL_PATH') . '/maintenance/Maintenance.php';

class WikiEditor extends Maintenance {
  public function execute() {
    while ($line = fgets(STDIN)) {
      [$command, $argument] = explode(' ', trim($line), 2);
      $answer = $this->$command($argument);
      DeferredUpdates::doUpdates();
      echo json_encode($answer), "\n";
    }
  }

  private function edit($number) {
    $services = MediaWikiServices::getInstance();
    $user = User::newFromName('Admin');
    $text = "'''Zürich''' 犬 aardvark [[Page " . ($number + 1) . "]] [[Category:C$number]]";
    foreach ([$number, $number - 1] as $each) {
      $page = $this->page("Page $each");
      $content = ContentHandler::makeContent("$text https://wiki.invalid/$each", $page->getTitle());
      $this->check($page->doUserEditContent($content, $user, "round $number"));
    }
    $old = $this->page('Page ' . ($number - 3));
    if ($old->exists() && $number % 2) {
      $this->check($services->getDeletePageFactory()->newDeletePage($old, $user)->deleteUnsafe('old'));
    } elseif ($old->exists()) {
      $to = Title::newFromText("Moved $number");
      $this->check($services->getMovePageFactory()->newMovePage($old->getTitle(), $to)->move($user));
    }
    DeferredUpdates::doUpdates();
    return count($services->getJobRunner()->run(['maxJobs' => 5])['jobs']);
  }

  private function search($word) {
    $engine = MediaWikiServices::getInstance()->newSearchEngine();
    $engine->setLimitOffset(10000);
    $titles = array_map('strval', $engine->searchText($word)->extractTitles());
    sort($titles);
    return $titles;
  }

  private function read($title) {
    return $this->page($title)->getParserOutput()->getText();
  }

  private function page($title) {
    $pages = MediaWikiServices::getInstance()->getWikiPageFactory();
    return $pages->newFromTitle(Title::newFromText($title));
  }

  private function check($status) {
    if (!$status->isOK()) $this->fatalError((string)$status);
  }
}

$maintClass = WikiEditor::class;
require_once RUN_MAINTENANCE_IF_MAIN;
