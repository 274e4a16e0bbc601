// With -callgrind, a QtTest program starts itself again under valgrind, and prints what that
// counted.
#include <QtTest>

class Benchmarks : public QObject
{
	Q_OBJECT

      private slots:
	void map()
	{
		QBENCHMARK
		{
			QMap<int, QString> names;
			for (int i = 0; i < 10000; i++)
				names[i * 7919 % 10007] = QString::number(i);
		}
	}
};

QTEST_GUILESS_MAIN(Benchmarks)
#include "benchmarks.moc"
