"""A guest is told the bot's own notices in the language of their Telegram app."""

from tests.support.replies import call, failure
from tests.support.servers import wait_until
from tests.support.telegram import PATIENCE, Person


def speaking(api, language, user):
    person = Person(api, user)
    person.user["language_code"] = language
    return person


def test_a_guest_is_asked_and_answered_in_their_language(bot, api, provider):
    bot.start({"require_approval": ["calculator"], "approver": "user"}, ["calculator"], allow_everyone=True)
    guest = speaking(api, "pt-br", 99)
    provider.script(call("calculator", expression="6*7"), failure(400))
    guest.say("Calcule")
    question = guest.next()
    assert question.text.startswith("Posso usar calculator?")
    buttons = dict(question.buttons)
    assert list(buttons) == ["Aprovar", "Recusar"]
    assert guest.press(question, "Aprovar") == "Aprovado."
    assert guest.next().text == "Desculpe, não consegui concluir. Tente novamente."
    wait_until(lambda: question.text.endswith("Aprovado"), PATIENCE)
    assert guest.press(question, "Recusar", buttons=buttons) == "Esta pergunta já não está em aberto."
    assert "/help: Mostrar o que posso fazer" in guest.ask("/help")
    assert guest.ask(sticker={"file_id": "1"}).startswith("Desculpe, só consigo ler texto")


def test_a_stranger_is_turned_away_in_their_language_and_a_member_is_told_in_english(bot, api, provider):
    bot.start()
    assert speaking(api, "ja", 99).ask("こんにちは").startswith("このボットは非公開です。あなたの ID は 99 です。")
    provider.script(failure(400))
    assert speaking(api, "ja", 7).ask("こんにちは").startswith("Sorry, I could not finish that.")
